"""harl's native environments, for other trainers."""

import functools
import json
import operator
import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import pettingzoo
from numpy.typing import NDArray

from . import _core
from ._arguments import as_json
from ._batch_sources import as_array
from ._batches import refusals_as_config_errors
from ._hosting.space_codecs import Codec, Rules
from .errors import ConfigError
from .spaces import AgentSpec, Space, element_of, read_space, read_task

Array = NDArray[Any]
MOST_COPIES = 1_000_000


def numbers_of(action: Any, space: Space, rows: tuple[int, ...], what: str) -> Array:
    """[*rows, the action's width]"""
    if not isinstance(space, gymnasium.spaces.Dict):
        shape = (*rows, int(np.prod(space.shape or ())))
        return np.asarray(Codec(what, Rules(1, strict=True)).shaped(as_array(action), shape))
    if not isinstance(action, Mapping) or action.keys() != set(space.keys()):
        raise ConfigError(f"{what} must be a dict with the keys {list(space.keys())}")
    parts = [numbers_of(action[key], part, rows, f"{what}[{key!r}]") for key, part in space.items()]
    return np.concatenate(parts, axis=-1)


class Spaces:
    """What one copy and a batch have in common. An agent with action masks observes a Dict of its
    `observation` and its `action_mask`."""

    def __init__(self, task: str) -> None:
        fields = json.loads(task)
        self.task = read_task(fields)
        self.possible_agents = list(self.task.agents)
        self.state_space = read_space(fields["state"])
        self.action_spaces = {name: a.action_space for name, a in self.task.agents.items()}
        self.observation_spaces = {name: self._shown(a) for name, a in self.task.agents.items()}
        self._statistics: list[str] = fields["statistics"]
        self._takes_turns: bool = fields["takes_turns"]
        self._seed = secrets.randbits(63)
        self._entities = {a["name"]: a["observation"].get("entities") for a in fields["agents"]}
        #: The entities in the state, as an environment of your own would describe them.
        self.state_entities: dict[str, Any] | None = fields["state"].get("entities")

    def observation_entities(self, agent: str) -> Any:
        """Those in an agent's observation; None if it has no description."""
        return self._entities[agent]

    def observation_space(self, agent: str) -> Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        return self.action_spaces[agent]

    def close(self) -> None:
        """It holds only memory and idle threads, which go with it."""

    @staticmethod
    def _shown(agent: AgentSpec) -> Space:
        if not agent.has_action_mask:
            return agent.observation_space
        mask = gymnasium.spaces.Box(0, 1, (agent.mask_width,), np.int8)
        return gymnasium.spaces.Dict(observation=agent.observation_space, action_mask=mask)

    def _observation(self, agent: str, values: Array, pixels: Array, mask: Array) -> Any:
        spec = self.task.agents[agent]
        seen = element_of(spec.observation_space, values, pixels)
        if not spec.has_action_mask:
            return seen
        return {"observation": seen, "action_mask": mask.astype(np.int8)}

    def _take_seed(self, seed: int) -> None:
        if not 0 <= operator.index(seed) < 2**64:
            raise ConfigError(f"the seed is {seed}; it must be at least 0, and below 2**64")
        self._seed = operator.index(seed)

    def _actions(self, actions: Mapping[str, Any], needed: list[str], *rows: int) -> list[Array]:
        if not isinstance(actions, Mapping):
            raise ConfigError(f"actions is a {type(actions).__name__}; it must be a dict by agent")
        if unknown := [repr(key) for key in actions if key not in self.task.agents]:
            raise ConfigError(f"there is no agent {unknown[0]}; there are {self.possible_agents}")
        arrays = []
        for name, agent in self.task.agents.items():
            if name not in needed:
                arrays.append(np.zeros((*rows, agent.action_width)))
            elif name not in actions:
                raise ConfigError(f"{name} is in play, but has no action")
            else:
                with refusals_as_config_errors():
                    arrays.append(
                        numbers_of(actions[name], agent.action_space, rows, f"the action of {name}")
                    )
        return arrays


class ParallelEnv(Spaces, pettingzoo.ParallelEnv):  # type: ignore[misc]
    """PettingZoo's parallel API; see `parallel_env`. In a game of turns, every info names the
    `active_agent`, who alone needs an action."""

    def __init__(self, family: str, render_mode: str | None = None, **options: Any) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ConfigError(f"render_mode is {render_mode!r}; it must be None or 'rgb_array'")
        self._core = _core.Environment(family, as_json(options), render_mode is not None)
        self._recipe = family, render_mode, options
        super().__init__(self._core.task())
        self.metadata = {"name": self.task.name, "render_modes": ["rgb_array"]}
        self.render_mode = render_mode
        self.agents: list[str] = []
        self._episode = -1

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
        if seed is not None:
            self._take_seed(seed)
        self._episode = self._episode + 1 if seed is None else 0
        self._core.reset(self._seed, self._episode)
        self.agents = list(self.possible_agents) if self._takes_turns else self._present()
        return self._observe(self.agents), {agent: self._turn() for agent in self.agents}

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[
        dict[str, Any],
        dict[str, float],
        dict[str, bool],
        dict[str, bool],
        dict[str, dict[str, Any]],
    ]:
        """The last step's infos have the episode's statistics, such as `win_rate`."""
        players = self.agents
        movers = self._present() if self._takes_turns and players else players
        *columns, statistics = self._core.step(self._actions(actions, movers))
        rewards, terminated, truncated = (
            {
                name: value
                for name, value in zip(self.possible_agents, column, strict=True)
                if name in players
            }
            for column in columns
        )
        self.agents = [name for name in players if not terminated[name] and not truncated[name]]
        info = dict(zip(self._statistics, statistics, strict=False)) | self._turn()
        return (
            self._observe(players),
            rewards,
            {name: bool(flag) for name, flag in terminated.items()},
            {name: bool(flag) for name, flag in truncated.items()},
            {name: dict(info) for name in players},
        )

    def state(self) -> Any:
        return element_of(self.state_space, *self._core.state())

    def render(self) -> Array | None:
        """[height, width, 3] bytes, if it was made with the `render_mode` "rgb_array"."""
        if self.render_mode is None:
            return None
        height, width, pixels = self._core.picture()
        return np.frombuffer(pixels, np.uint8).reshape(height, width, 4)[:, :, 2::-1].copy()

    def __reduce__(self) -> tuple[Any, ...]:
        """As with PettingZoo's own, a copy is a new environment of the same options."""
        family, render_mode, options = self._recipe
        return functools.partial(type(self), **options), (family, render_mode)

    def _present(self) -> list[str]:
        return [name for i, name in enumerate(self.possible_agents) if not self._core.is_absent(i)]

    def _turn(self) -> dict[str, Any]:
        return {"active_agent": self._present()[0]} if self._takes_turns and self.agents else {}

    def _observe(self, agents: list[str]) -> dict[str, Any]:
        return {
            name: self._observation(name, *self._core.observe(index))
            for index, name in enumerate(self.possible_agents)
            if name in agents
        }


class BatchedStep(NamedTuple):
    """Each array begins with an axis of the copies, and each dict is by agent."""

    #: Where an episode has ended, those that start the next.
    observations: dict[str, Any]
    rewards: dict[str, Array]
    #: Whether the episode came to an ending of the game, or to its time limit.
    terminated: Array
    truncated: Array
    #: `active`: by agent, whether it acts in the next step. `final_observations`: by agent, the
    #: last ones where `truncated`. `episodes`: for each that has ended, its `copy`, `length`,
    #: `returns` by agent, and statistics.
    infos: dict[str, Any]


class BatchedEnv(Spaces):
    """Copies that one call steps, on all the cores; see `batched_env`. Spaces are of one copy."""

    def __init__(self, family: str, num_envs: int, **options: Any) -> None:
        if not 1 <= operator.index(num_envs) <= MOST_COPIES:
            raise ConfigError(f"num_envs is {num_envs}; it must be from 1 to {MOST_COPIES}")
        self.num_envs = operator.index(num_envs)
        self._core = _core.Environments(family, as_json(options), self.num_envs)
        super().__init__(self._core.task())

    def reset(self, seed: int | None = None) -> tuple[dict[str, Any], dict[str, Any]]:
        """With a run's seed, the copies start as that run's do."""
        self._take_seed((self._seed + 1) % 2**64 if seed is None else seed)
        self._core.reset(self._seed)
        return self._observe(""), {"active": self._active()}

    def step(self, actions: Mapping[str, Any]) -> BatchedStep:
        """Every agent needs an action in every copy; those of agents that are out are ignored."""
        ended = self._core.step(self._actions(actions, self.possible_agents, self.num_envs))
        truncated = self._core.field("bad_masks", 0) == 0
        episodes = [
            {
                "copy": copy,
                "length": length,
                "returns": dict(zip(self.possible_agents, returns, strict=True)),
                **dict(zip(self._statistics, statistics, strict=True)),
            }
            for copy, length, returns, statistics in ended
        ]
        return BatchedStep(
            self._observe(""),
            {name: self._core.field("rewards", i) for i, name in enumerate(self.possible_agents)},
            (self._core.field("masks", 0) == 0) & ~truncated,
            truncated,
            {
                "active": self._active(),
                "final_observations": self._observe("final_"),
                "episodes": episodes,
            },
        )

    def state(self) -> Any:
        return element_of(self.state_space, self._rows("state_values"), self._rows("state_pixels"))

    def _rows(self, field: str, agent: int = 0) -> Array:
        flat = self._core.field(field, agent)
        return flat.reshape(self.num_envs, flat.size // self.num_envs)

    def _active(self) -> dict[str, Array]:
        return {
            name: self._core.field("active", i) != 0 for i, name in enumerate(self.possible_agents)
        }

    def _observe(self, which: str) -> dict[str, Any]:
        fields = f"{which}values", f"{which}pixels", "available_actions"
        return {
            name: self._observation(name, *(self._rows(field, index) for field in fields))
            for index, name in enumerate(self.possible_agents)
        }


def parallel_env(family: str, *, render_mode: str | None = None, **options: Any) -> ParallelEnv:
    """A native environment, such as "pettingzoo_mpe" or "smax", with PettingZoo's parallel API.

    Options are those of the family, as `scenario="simple_spread_v4"`.
    """
    return ParallelEnv(family, render_mode, **options)


def batched_env(family: str, num_envs: int, **options: Any) -> BatchedEnv:
    """Copies of a native environment that step in one call, and reset themselves."""
    return BatchedEnv(family, num_envs, **options)
