"""Small environments that follow the documented APIs, with faults on request."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from gymnasium import spaces


class Arena:
    """Every kind of space. `mortal` dies at step 2, and `late` appears at step 3."""

    possible_agents = ("scout", "mortal", "late", "pilot")
    render_mode = "rgb_array"

    def __init__(self, use_globals=False):
        self.use_globals = use_globals

    def observation_space(self, agent):
        picture = spaces.Box(0, 255, (4, 5, 3), np.uint8)
        return {
            "scout": spaces.Dict(picture=picture, kind=spaces.Discrete(3, start=1)),
            "mortal": spaces.Dict(observation=spaces.Box(0, 1), action_mask=spaces.MultiBinary(3)),
            "late": spaces.Tuple([spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(2)]),
            "pilot": spaces.Box(0, 1, (2, 2), np.float64),
        }[agent]

    def action_space(self, agent):
        return {
            "scout": spaces.MultiDiscrete([2, 3]),
            "mortal": spaces.Discrete(3, start=-1),
            "late": spaces.MultiBinary(2),
            "pilot": spaces.Box(-0.1, 0.1, (2, 1), np.float64),
        }[agent]

    def observe(self, agents):
        for agent in agents:
            space = self.observation_space(agent)
            space.seed(int(self.random.integers(1000)))
            seen = space.sample()
            if agent == "mortal":
                seen["action_mask"][self.time % 3] = 1
            yield agent, seen

    def infos(self):
        masks = (np.array([self.time % 2, 1], np.int8), np.array([1, 0, 1], np.int8))
        return {
            "scout": {"action_mask": masks, "time": self.time, "note": "text"},
            "pilot": {"time": 3 * self.time, "deep": {"over": not self.agents}},
        }

    def reset(self, seed=None, options=None):
        self.random = np.random.default_rng(seed)
        self.time, self.total = 0, 0.0
        self.length = int(self.random.integers(4, 8))
        self.agents = ["scout", "mortal", "pilot"]
        return dict(self.observe(self.agents)), self.infos()

    def step(self, actions):
        assert sorted(actions) == sorted(self.agents)
        assert all(self.action_space(agent).contains(actions[agent]) for agent in actions)
        self.time += 1
        self.total += sum(float(np.sum(action)) for action in actions.values())
        self.total += np.random.rand() if self.use_globals else 0
        seen = [*self.agents, *(["late"] if self.time == 3 else [])]
        over = self.time == self.length
        cut = over and self.length % 2 == 0
        dead = {a: (over and not cut) or (a == "mortal" and self.time == 2) for a in seen}
        self.agents = [] if over else [agent for agent in seen if not dead[agent]]
        rewards = {agent: self.total + len(agent) for agent in actions}
        return dict(self.observe(seen)), rewards, dead, dict.fromkeys(seen, cut), self.infos()

    def state(self):
        return np.array([self.time, self.total])

    def render(self):
        return np.arange(18, dtype=np.uint8).reshape(2, 3, 3)


class LateState(Arena):
    """Its state fails in episodes whose seeds no trial has."""

    def reset(self, seed=None, options=None):
        self.seed = seed
        return super().reset(seed)

    def state(self):
        if self.seed > 1000 and self.time == 2:
            raise KeyError("gone")
        return super().state()


class Faulty:
    """With Gymnasium's API. The fault comes at a copy's 31st step, which no trial reaches."""

    observation_space = spaces.Box(0, 1, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, fault=""):
        self.fault, self.steps = fault, 0
        if fault == "text":
            self.action_space = spaces.Text(4)

    def observe(self):
        random = np.random.default_rng() if self.fault == "unseeded" else self.random
        return random.random(2)

    def reset(self, seed=None, options=None):
        self.random, self.time = np.random.default_rng(seed), 0
        return self.observe(), {}

    def step(self, action):
        self.time += 1
        self.steps += 1
        if self.fault == "chatter":
            print("chatter from print", repr(sys.stdin.read()))
            os.write(1, b"chatter from C\n")
        if self.steps == 31 and not Path("repaired").exists():
            self.break_down()
        return self.observe(), float(action), False, self.time == 7, {}

    def break_down(self):
        if self.fault == "raise":
            raise KeyError("the gearbox")
        if self.fault == "exit":
            os._exit(7)
        if self.fault == "crash":
            ctypes.string_at(0)
        if self.fault == "hang":
            child = subprocess.Popen(["sleep", "600"])
            Path(f"pids-{os.getpid()}-{child.pid}").touch()
            ctypes.PyDLL(None).sleep(600)  # It keeps the interpreter's lock.


class HarlGame:
    """HARL's protocol. Agent 1 dies at step 2, and the time limit is 4."""

    n_agents = 2
    observation_space = ([1], [1])
    share_observation_space = (spaces.Box(0, 9, (2,)),) * 2
    action_space = (spaces.Discrete(3),) * 2

    def seed(self, seed):
        self.seeded = True

    def shown(self):
        masks = [[0, 1, 1], [1, 0, 0] if self.time >= 2 else [0, 1, 1]]
        return [[self.time], [-self.time]], [[self.time, 0], [self.time, 1]], masks

    def reset(self):
        assert self.seeded
        self.time = 0
        return self.shown()

    def step(self, actions):
        assert actions.shape == (2, 1)
        assert all(self.shown()[2][agent][actions[agent, 0]] for agent in (0, 1))
        self.time += 1
        obs, state, masks = self.shown()
        infos = [{"bad_transition": self.time == 4}] * 2
        return obs, state, [[self.time]] * 2, [self.time == 4, self.time >= 2], infos, masks


class SmacGame:
    """SMAC's API, with the same course as HarlGame."""

    def get_env_info(self):
        return {"n_agents": 2, "n_actions": 3, "obs_shape": 1, "state_shape": 2, "episode_limit": 4}

    def get_obs(self):
        return [np.array([self.time]), np.array([-self.time])]

    def get_state(self):
        return np.array([self.time, 0])

    def get_avail_actions(self):
        return [[0, 1, 1], [1, 0, 0] if self.time >= 2 else [0, 1, 1]]

    def reset(self):
        self.time = 0

    def step(self, actions):
        assert all(self.get_avail_actions()[agent][actions[agent]] for agent in (0, 1))
        self.time += 1
        return self.time, self.time == 4, {"battle_won": False}


class Workshop:
    """Two workers see a part in one of three places, and push toward it with the right tool.

    Tool 2 is never allowed. An action that is not of the action space is an error.
    """

    possible_agents = ("left", "right")
    observation_entities = ({"name": "parts", "key": "parts", "present_if": [1], "position": [0]},)

    def observation_space(self, agent):
        return spaces.Dict(clock=spaces.Box(0, 4), parts=spaces.Box(-2, 2, (3, 2)))

    def action_space(self, agent):
        grip = spaces.Tuple([spaces.MultiBinary(2), spaces.Box(2, 3, (1, 1))])
        return spaces.Dict(grip=grip, push=spaces.Box(-1, 1), tool=spaces.Discrete(3, start=5))

    def reset(self, seed=None, options=None):
        self.random, self.clock = np.random.default_rng(seed), 0
        self.agents = list(self.possible_agents)
        return self.shown()

    def shown(self):
        self.place, self.need = self.random.uniform(-1, 1), self.random.integers(2)
        parts = np.zeros((3, 2), np.float32)
        parts[self.random.integers(3)] = self.place, 1 + self.need
        seen = {"clock": np.float32([self.clock]), "parts": parts}
        info = {"action_mask": {"tool": np.int8([1, 1, 0]), "grip": (np.int8([2, 0]), None)}}
        return dict.fromkeys(self.possible_agents, seen), dict.fromkeys(self.possible_agents, info)

    def step(self, actions):
        rewards = {}
        for agent, action in actions.items():
            assert self.action_space(agent).contains(action), action
            assert action["tool"] != 7 and action["grip"][0][1] == 0, action
            rewards[agent] = (action["tool"] == 5 + self.need) - abs(action["push"][0] - self.place)
        self.clock += 1
        over = dict.fromkeys(self.agents, self.clock == 4)
        self.agents = [] if self.clock == 4 else self.agents
        seen, infos = self.shown()
        return seen, rewards, over, dict.fromkeys(over, False), infos
