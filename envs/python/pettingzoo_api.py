"""PettingZoo's parallel API, in its present form and in its older ones."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any

from .adapters import Adapter, StateError, Step, innermost, unpack
from .gym_api import SeededReset, is_old_step, met_time_limit
from .masks import holds_mask
from .spaces import UnsupportedError, flat, numbers_of

#: RLlib's key for an ending that holds for every agent.
EVERYONE = "__all__"


def to_parallel(env: Any) -> Any:
    return importlib.import_module("pettingzoo.utils.conversions").aec_to_parallel(env)


def spaces_of(env: Any, name: str) -> list[Any]:
    """An older environment has only a dict of them."""
    own = getattr(env, name, None)
    if not callable(own) and not hasattr(env, name + "s"):
        raise UnsupportedError(f"the environment needs a method {name}(agent)")
    return [own(a) if callable(own) else getattr(env, name + "s")[a] for a in env.possible_agents]


def defines_state(game: Any) -> bool:
    """Wrappers pass `state()` on, also to data of that name, or to the stub of a base class."""
    state = getattr(game, "state", None)
    stubs = ("ParallelEnv.state", "AECEnv.state")
    return callable(state) and getattr(state, "__qualname__", "") not in stubs


def one_number(reward: Any, agent: Any) -> Any:
    """A reward may come as an array of one element."""
    if isinstance(reward, (int, float)):
        return reward
    what = f"the reward of {agent}"
    return flat(numbers_of(reward, what), 1, what)[0]


def some(keys: Any) -> str:
    """The first few, for a message."""
    shown = [repr(key) for key in keys]
    return ", ".join(shown if len(shown) <= 8 else [*shown[:8], "..."])


class PettingZoo(Adapter):
    """An agent that is terminated should leave `agents`. One that stays there has respawned, or
    else its environment does not keep that list; `respawns` says which."""

    may_hold_masks = True

    def __init__(self, env: Any) -> None:
        env = to_parallel(env) if hasattr(env, "agent_iter") and not self.takes_turns else env
        if not env.possible_agents:
            raise UnsupportedError("the environment's possible_agents is empty")
        super().__init__(env, spaces_of(env, "observation_space"), spaces_of(env, "action_space"))
        self.agents = list(env.possible_agents)
        self.names = [str(agent) for agent in self.agents]
        self.indices = {agent: index for index, agent in enumerate(self.agents)}
        self.state_space = getattr(env, "state_space", None)
        self.seeded_reset = SeededReset(env)
        #: The agents that were given an action in the last step.
        self.players: list[Any] = []
        #: The agents that the last step terminated, and left in `agents`.
        self.fallen: set[Any] = set()
        #: Whether in this episode any agent has been among those, all have at once, and one has
        #: then played a step without being terminated.
        self.any_fell = self.all_fell = self.came_back = False

    def by_agent(self, values: Any, what: str, also: Any = None) -> Any:
        if not hasattr(values, "keys"):
            raise UnsupportedError(
                f"the {what} are a {type(values).__name__}; they must be a dict by agent"
            )
        unknown = [key for key in values if key not in self.indices and key != also]
        if not unknown or self.version == 1:
            return values
        if not self.players or not all(agent in values for agent in self.players):
            raise UnsupportedError(
                f"the {what} have the keys {some(unknown)}, but the agents are {some(self.agents)}"
            )
        self.warnings.add(f"the {what} under {some(unknown)} are not used, as that is no agent")
        return values

    def flagged(self, flags: Any, what: str) -> set[Any]:
        raised = {agent for agent, flag in self.by_agent(flags, what, EVERYONE).items() if flag}
        if EVERYONE in raised and self.version > 1:
            return set(self.agents)
        return raised

    def team_info(self, infos: Any) -> Any:
        """The entries that are no agent's. One that looks like an agent's has the wrong key."""
        others = {key: value for key, value in infos.items() if key not in self.indices}
        self.by_agent({key: None for key, value in others.items() if holds_mask(value)}, "infos")
        return others

    def shown(self, observations: Any, infos: Any, out: Any = ()) -> Step:
        if not isinstance(observations, Mapping):
            self.by_agent(observations, "observations")
        infos = infos or {}
        if not isinstance(infos, Mapping):
            self.by_agent(infos, "infos")
        present = [False] * self.count
        for agent in self.env.agents:
            if agent not in self.indices:
                raise UnsupportedError(f"the agent {agent!r} is not among possible_agents")
            if agent not in out:
                if agent not in observations:
                    raise UnsupportedError(
                        f"the agent {agent!r} is in play, but has no observation; the "
                        f"observations have the keys {some(observations)}"
                    )
                present[self.indices[agent]] = True
        seen = [observations.get(agent) for agent in self.agents]
        step = Step(seen, [infos.get(agent) for agent in self.agents], present)
        if self.version > 1 and not infos.keys() <= self.indices.keys():
            step.team_info = self.team_info(infos)
        return step

    def reset(self, seed: int) -> Step:
        self.fallen = set()
        self.any_fell = self.all_fell = self.came_back = False
        result = self.seeded_reset(seed)
        if isinstance(result, Mapping):
            return self.shown(result, {})
        return self.shown(*unpack(result, "observations, infos", "reset"))

    def respawned(self, dead: set[Any]) -> set[Any]:
        """Those of the terminated agents that play on."""
        listed = set(self.env.agents)
        before, self.fallen = self.fallen, dead & listed
        everyone = bool(listed) and self.fallen == listed
        self.any_fell |= bool(self.fallen)
        self.all_fell |= everyone
        self.came_back |= bool((before & listed) - dead)
        if self.respawns is None:
            return set() if everyone else self.fallen - before
        stays_over = everyone and before == listed and not self.came_back
        return self.fallen if self.respawns and not stays_over else set()

    def step(self, actions: list[Any]) -> Step:
        self.players = list(self.env.agents)
        result = self.env.step({agent: actions[self.indices[agent]] for agent in self.players})
        if is_old_step(result):
            observations, rewards, dones, infos = result
            done = self.flagged(dones, "dones")
            cut = {agent for agent in done if met_time_limit(infos.get(agent))}
            dead = done - cut
        else:
            observations, rewards, terminations, truncations, infos = unpack(
                result, "observations, rewards, terminations, truncations, infos", "step"
            )
            dead = self.flagged(terminations, "terminations")
            cut = self.flagged(truncations, "truncations")
        step = self.shown(observations, infos, (dead - self.respawned(dead)) | cut)
        self.by_agent(rewards, "rewards")
        step.rewards = [one_number(rewards.get(agent, 0.0), agent) for agent in self.agents]
        step.truncated = bool(cut - dead)
        return step

    def state(self) -> list[Any] | None:
        if not callable(getattr(self.env, "state", None)):
            return None
        try:
            state = self.env.state()
        except NotImplementedError:
            return None
        except Exception as error:
            if not defines_state(innermost(self.env)):
                return None
            raise StateError(f"state() raised {type(error).__name__}: {error}") from error
        return None if state is None else [state]
