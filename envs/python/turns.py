"""PettingZoo's AEC API, for games in which the agents take turns."""

from __future__ import annotations

import contextlib
from typing import Any

from .adapters import Step
from .gym_api import met_time_limit
from .pettingzoo_api import PettingZoo, one_number
from .spaces import UnsupportedError


def takes_turns(env: Any) -> bool:
    """An AEC environment that says it is parallelizable is played with all acting at once."""
    return hasattr(env, "agent_iter") and not getattr(env, "metadata", {}).get("is_parallelizable")


class Turns(PettingZoo):
    """A step is one agent's move, and that agent alone is present in it."""

    takes_turns = True

    def endings(self) -> tuple[set[Any], set[Any]]:
        """The agents that are terminated, and those that are truncated."""
        env = self.env
        if hasattr(env, "terminations"):
            return (
                self.flagged(env.terminations, "terminations"),
                self.flagged(env.truncations, "truncations"),
            )
        done = self.flagged(env.dones, "dones")
        cut = {agent for agent in done if met_time_limit(env.infos.get(agent))}
        return done - cut, cut

    def next_turn(self) -> Step:
        """Takes the empty steps that agents are owed when they leave, and shows what follows."""
        env = self.env
        dead, cut = self.endings()
        while set(env.agents) - dead - cut and env.agent_selection in dead | cut:
            leaver = env.agent_selection
            env.step(None)
            if leaver in env.agents:
                raise UnsupportedError(f"the agent {leaver!r} is done, but step(None) kept it")
            dead, cut = self.endings()
        goes_on = bool(set(env.agents) - dead - cut)
        if goes_on and env.agent_selection not in env.agents:
            raise UnsupportedError(
                f"agent_selection is {env.agent_selection!r}, who is not in play"
            )
        seen = {}
        # Only a person who plays looks at a game that was terminated, and some cannot show it.
        with contextlib.nullcontext() if goes_on or cut - dead else contextlib.suppress(Exception):
            seen = {agent: env.observe(agent) for agent in env.agents}
        waiting = [a for a in env.agents if not goes_on or a != env.agent_selection]
        step = self.shown(seen, env.infos, waiting)
        step.truncated = bool(cut - dead)
        return step

    def owed(self) -> list[bool]:
        """Whether `last` has a reward for each agent."""
        return [bool(reward) for reward in getattr(self.env, "_cumulative_rewards", {}).values()]

    def reset(self, seed: int) -> Step:
        self.seeded_reset(seed)
        return self.next_turn()

    def step(self, actions: list[Any]) -> Step:
        self.players, owed = [self.env.agent_selection], self.owed()
        self.env.step(actions[self.indices[self.players[0]]])
        earned = self.by_agent(self.env.rewards, "rewards")
        rewards = [one_number(earned.get(agent, 0.0), agent) for agent in self.agents]
        if not any(rewards) and not any(owed) and any(self.owed()):
            self.warnings.add(
                "last() gives rewards that `rewards` did not hold after the move, and only those "
                "of `rewards` count; clear it when a step begins, and not when it ends"
            )
        step = self.next_turn()
        step.rewards = rewards
        return step
