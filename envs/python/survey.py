"""Finds out what the trainer must know in advance, by playing at random."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from typing import Any

from .adapters import Adapter
from .drawing import MODE, make_to_draw, waits_for_mode
from .entities import describe_observed
from .pettingzoo_api import PettingZoo
from .rivals import CLEAR, find_rivalry, rivals_in_turns
from .sources import task_name
from .spaces import UnsupportedError, np, sketch
from .trial import Trial

#: Short episodes are played until there are this many steps, since one may end in a draw.
STEPS_TO_TELL_RIVALS = 32
#: A game of turns is judged by the returns of this many games, or of those that take these moves.
GAMES_TO_TELL_RIVALS = 24
MOST_MOVES = 4000


class Survey:
    def __init__(self, orders: dict[str, Any], beat: Callable[[], None]) -> None:
        self.orders = orders
        self.beat = beat
        #: All that were made for it.
        self.adapters: list[Adapter] = []
        self.warnings: list[str] = []

    def play(self, adapter: Adapter, seed: int = 0) -> Trial:
        return Trial(adapter, self.orders, self.beat, seed)

    def with_moving_images(self, trial: Trial) -> Trial:
        """Some games observe their own screen, and draw on it only if they have a render_mode."""
        if not trial.saw_still_images() or not waits_for_mode(trial.adapter, self.orders):
            return trial
        with contextlib.suppress(Exception):  # Perhaps this machine cannot draw it.
            self.adapters.append(make_to_draw(self.orders, 0))
            drawn = self.play(self.adapters[-1])
            if not drawn.saw_still_images():
                self.warnings.append(
                    "the images that the agents see change only with a render_mode, so the "
                    f'environment is made with render_mode "{MODE}"'
                )
                return drawn
        return trial

    def with_respawns(self, trial: Trial) -> Trial:
        """If terminated agents stay in `agents`, it plays on. They have respawned if the game then
        goes on, and empties that list in the end."""
        adapter = trial.adapter
        if not isinstance(adapter, PettingZoo) or adapter.takes_turns:
            return trial
        if self.orders["respawns"] != "auto":
            adapter.respawns = self.orders["respawns"] == "always"
            return self.play(adapter) if adapter.respawns else trial
        if not adapter.any_fell:
            adapter.respawns = False if adapter.env.agents else None
            return trial
        adapter.respawns = True
        with contextlib.suppress(Exception):  # A game that is over may refuse further steps.
            longer = self.play(adapter)
            if adapter.came_back and not adapter.env.agents:
                if adapter.all_fell:
                    self.warnings.append(
                        "all agents were terminated, but stayed in `agents` and played on, so an "
                        "episode ends only when that list is empty or they are truncated; if "
                        "that should end it, add --respawns never"
                    )
                return longer
        adapter.respawns = False
        return trial

    def rivalry(self, trial: Trial) -> dict[str, Any] | None:
        adapter = trial.adapter
        if adapter.count == 1 or len(set(adapter.teams)) > 1 or not trial.rewards:
            return None
        if adapter.takes_turns:
            return self.part_players(trial)
        episodes = [np.array(trial.rewards)]
        plays_more = adapter.version > 1 and not adapter.rewards_are_shared
        for seed in range(1, STEPS_TO_TELL_RIVALS if plays_more else 0):
            if sum(map(len, episodes)) >= STEPS_TO_TELL_RIVALS:
                break
            episodes.append(np.array(self.play(adapter, seed).rewards).reshape(-1, adapter.count))
        return find_rivalry(adapter.names, episodes)

    def part_players(self, trial: Trial) -> dict[str, Any] | None:
        """In a game of turns, clear rivals get teams of their own. Returns any that are unclear."""
        adapter, episodes = trial.adapter, [np.array(trial.rewards)]
        while len(episodes) < GAMES_TO_TELL_RIVALS and sum(map(len, episodes)) < MOST_MOVES:
            rewards = self.play(adapter, len(episodes)).rewards
            episodes.append(np.array(rewards).reshape(-1, adapter.count))
        found = rivals_in_turns(adapter.names, episodes)
        if found is None or found["evidence"] != CLEAR:
            return found
        for name, members in found["sides"]:
            for agent in members:
                adapter.teams[agent] = name
            if len(members) > 1:
                self.warnings.append(
                    f"{', '.join(adapter.names[agent] for agent in members)} had the same returns "
                    f"in {len(episodes)} trial games, and are the team {name}; `teams` parts them"
                )
        return None

    def shares_rewards(self, trial: Trial) -> bool:
        if self.orders["team_reward"] != "auto":
            return bool(self.orders["team_reward"] == "shared")
        if trial.adapter.rewards_are_shared and trial.teammates_differ:
            self.warnings.append(
                "the agents of a team get different rewards, and only the first one's counts; "
                "--team_reward sum adds them up"
            )
        return trial.adapter.rewards_are_shared or trial.gave_team_rewards()

    def describe(self, adapter: Adapter) -> dict[str, Any]:
        """What `read_spec` in description.cpp reads, and what each worker needs besides."""
        self.adapters.append(adapter)
        trial = self.play(adapter)
        if not trial.rewards:
            raise UnsupportedError("the environment has no agents after a reset")
        if adapter.version > 1:
            trial = self.with_respawns(self.with_moving_images(trial))
        adapter, reader, orders = trial.adapter, trial.reader, self.orders
        if trial.state_fault:
            self.warnings.append(
                f"in a trial episode {' '.join(trial.state_fault.split())}; so the critic gets the "
                "joined observations, as with --global_state joined"
            )
        own = adapter.own_statistics
        chosen = trial.info_keys if orders["info_keys"] is None else set(orders["info_keys"])
        others = sorted(chosen - set(own))
        views = bool(reader.state) and adapter.has_state_views and orders["state_per_agent"]
        rivalry = self.rivalry(trial)
        return {
            "name": re.sub(r"[^\w.+-]", "_", task_name(orders, adapter.env)),
            "agents": [
                {
                    "name": name,
                    "team": adapter.teams[i],
                    "observation": describe_observed(
                        reader.observations[i],
                        adapter.env,
                        "observation_entities",
                        adapter.agents[i],
                    ),
                    "action": reader.actions[i].describe(),
                    "masked": trial.masked and reader.actions[i].mask_width > 0,
                    "sketches": [
                        sketch(adapter.observation_spaces[i], with_bounds=False),
                        sketch(adapter.action_spaces[i], with_bounds=True),
                    ],
                }
                for i, name in enumerate(adapter.names)
            ],
            "state": describe_observed(reader.state, adapter.env, "state_entities")
            if reader.state
            else None,
            "state_per_agent": views,
            "rewards_are_shared": self.shares_rewards(trial),
            "statistics": [*own, *(f"info/{key}" for key in others)],
            "rivalry": rivalry,
            "takes_turns": adapter.takes_turns,
            "warnings": [
                *self.warnings,
                *sorted(adapter.warnings | reader.rules.warnings | reader.masks.warnings),
            ],
            "image_stride": orders["image_stride"],
            "adapter_version": adapter.version,
            "info_keys": [*own, *others],
            "sizes": reader.sizes(),
            "uses_global_generators": trial.uses_global_generators,
            "gives_team_rewards": orders["team_reward"] == "auto" and trial.gave_team_rewards(),
            "needs_render_mode": adapter.is_drawn,
            "respawns": adapter.respawns,
        }
