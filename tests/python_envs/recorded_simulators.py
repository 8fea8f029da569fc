"""The packages of SMAC, SMACv2 and football, played back from a file of tests/data/simulators.

Whatever the actions are, a copy shows the recorded episodes in turn. It starts its game, draws its
seeds and shares its process as the real package does, and notes that in the folder `NOTES`.
"""

import json
import os
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np


def read(file):
    """The arrays of `harl` and of `package`, and the facts."""
    with np.load(file) as arrays:
        parts = (
            {key.split(".")[1]: arrays[key] for key in arrays if key.startswith(source)}
            for source in ("harl.", "package.")
        )
        return *parts, json.loads(arrays["facts"].item())


class Playback:
    def __init__(self):
        harl, self.rows, self.facts = read(os.environ["RECORDING"])
        self.starts = np.flatnonzero(harl["actions"][:, 0] < 0)
        self.resets = 0
        self.notes = Path(os.environ["NOTES"]) / f"{os.getpid()}-{id(self)}.jsonl"

    def note(self, kind, value=None):
        with self.notes.open("a") as file:
            print(json.dumps([kind, value]), file=file)

    def now(self, key):
        return self.rows[key][self.row]

    def reset(self):
        self.row = self.starts[self.resets % len(self.starts)]
        self.resets += 1

    def advance(self, actions):
        self.note("actions", [int(action) for action in actions])
        self.row += 1


class Battles(Playback):
    """What the `StarCraft2Env` of both packages has."""

    def __init__(self):
        super().__init__()
        self._episode_count = self.timeouts = 0
        self.observed = None

    def get_env_info(self):
        return self.facts["env_info"]

    def reset(self):
        if self._episode_count == 0:
            self.note("launch")
        super().reset()

    def step(self, actions):
        assert all(self.now("masks")[agent, action] for agent, action in enumerate(actions))
        before = self.now("timeouts")
        self.advance(actions)
        self.timeouts += self.now("timeouts") - before
        self._episode_count += self.now("over")
        info = {key: self.now(key) for key in ("battle_won", "dead_allies", "dead_enemies")}
        return self.now("reward"), self.now("over"), info

    def get_obs(self):
        assert self.observed != (self.resets, self.row), "asked again, SMACv2 answers differently"
        self.observed = self.resets, self.row
        return list(self.now("obs"))

    def get_state(self):
        return self.now("state")

    def get_avail_actions(self):
        return self.now("masks").tolist()


def get_smac_map_registry():
    return {"5m_vs_6m": {}, "2s3z": {}, "MMM2": {}, "2s_vs_1sc": {}, "2m_vs_1z": {}}


class StarCraft2Env(Battles):
    def __init__(self, map_name, seed, **settings):
        get_smac_map_registry()[map_name]
        super().__init__()
        vars(self).update(self.facts["constants"])

    def units(self):
        places = enumerate(self.now("places").tolist())
        return [SimpleNamespace(tag=tag, pos=SimpleNamespace(x=x, y=y)) for tag, (x, y) in places]

    agents = property(lambda self: dict(enumerate(self.units()[: len(self.now("allies"))])))
    enemies = property(lambda self: dict(enumerate(self.units()[len(self.now("allies")) :])))
    last_action = property(lambda self: self.now("last_action"))

    def get_state_dict(self):
        return {key: self.now(key) for key in ("allies", "enemies", "last_action")}

    def unit_sight_range(self, agent):
        return self.facts["sight"]

    def get_surrounding_pathing(self, unit):
        return list(self.now("pathing")[unit.tag])

    def get_surrounding_height(self, unit):
        return list(self.now("height")[unit.tag])


class Distribution:
    def __init__(self, inner=None):
        self.rng = np.random.default_rng()
        self.inner = inner

    def generate(self):
        return [self.rng.random(), *(self.inner.generate() if self.inner else ())]


class StarCraftCapabilityEnvWrapper:
    def __init__(self, seed, **settings):
        self.env = Battles()
        self.env.note("settings", settings)
        self.env_key_to_distribution_map = {
            "team_gen": Distribution(),
            "start_positions": Distribution(Distribution(Distribution())),
        }

    def reset(self):
        for distribution in self.env_key_to_distribution_map.values():
            self.env.note("draws", distribution.generate())
        self.env.reset()

    def __getattr__(self, name):
        return getattr(self.env, name)


class Box(SimpleNamespace):
    pass


class Match(Playback):
    """What gfootball's `create_environment` returns."""

    #: The one copy in this process that draws.
    drawing = None

    def __init__(self, **settings):
        if not settings["env_name"].startswith("academy"):
            raise SystemExit(1)
        super().__init__()
        self.note("settings", settings)
        self.pinned = settings["other_config_options"].get("game_engine_random_seed")
        seen = self.rows["obs"][0]
        low, high = (0, 255) if seen.dtype == np.uint8 else (-np.inf, np.inf)
        self.observation_space = Box(
            low=np.full_like(seen, low), high=np.full_like(seen, high), dtype=seen.dtype
        )
        self.action_space = SimpleNamespace(nvec=np.full(len(seen), 19))
        self.unwrapped = self
        if settings["render"]:
            self.render()

    def reset(self):
        self.note("seed", random.randint(0, 2 * 10**9) if self.pinned is None else self.pinned)
        super().reset()
        return self.now("obs")

    def step(self, actions):
        self.advance(actions)
        info = {"score_reward": self.now("score_reward")}
        return self.now("obs"), self.now("reward"), self.now("over"), info

    def observation(self):
        match = {key: self.now(key) for key in self.rows}
        return [{**match, "active": active} for active in self.now("active")]

    def render(self, mode="human"):
        """A red picture, whose channels gfootball gives in reverse."""
        assert Match.drawing in (None, self), "multiple rendering instances in the same process"
        Match.drawing = self
        return np.tile(np.uint8([0, 0, 255]), (90, 160, 1))

    def close(self):
        if Match.drawing is self:
            Match.drawing = None


create_environment = Match
