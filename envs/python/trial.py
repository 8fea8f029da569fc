"""An episode of random actions, and what it shows of an environment."""

from __future__ import annotations

import random
import zlib
from collections.abc import Callable
from typing import Any

from .adapters import Adapter, StateError, Step
from .reader import Reader, numbers_in
from .sources import seed_globals
from .space_codecs import Codec
from .spaces import np

LONGEST_TRIAL = 1000


def global_draws() -> tuple[float, float]:
    return random.random(), np.random.random_sample()


def spare_view(codec: Codec) -> tuple[Any, Any]:
    return np.zeros(codec.value_count, np.float32), np.zeros(codec.pixel_count, np.uint8)


class Trial:
    """It reads every step as training will, so data that does not fit is refused before that."""

    def __init__(
        self, adapter: Adapter, orders: dict[str, Any], beat: Callable[[], None], seed: int = 0
    ) -> None:
        self.adapter = adapter
        #: Why the state cannot be used, though there is one.
        self.state_fault = ""
        self.info_keys: set[str] = set()
        #: [step][agent]
        self.rewards: list[Any] = []
        #: The number of rewards that each step gave.
        self.reward_counts: set[int] = set()
        #: Whether two agents that played a step in one team were given different rewards.
        self.teammates_differ = False
        #: A checksum of each different set of images that the agents saw.
        self.pictures: set[int] = set()

        seed_globals(seed)
        untouched = global_draws()
        seed_globals(seed)
        step = adapter.reset(seed)
        try:
            self.reader = Reader(adapter, orders["image_stride"], orders["use_state"])
        except StateError as error:
            self.state_fault = str(error)
            self.reader = Reader(adapter, orders["image_stride"], uses_state=False)
        self.masked = any(self.reader.masks.declared)
        self.ended = self.play(step, np.random.RandomState(seed), beat)
        self.uses_global_generators = global_draws() != untouched

    def play(self, step: Step, generator: Any, beat: Callable[[], None]) -> bool:
        """Whether the episode came to its end."""
        views = [spare_view(codec) for codec in self.reader.observations]
        while True:
            if self.adapter.version > 1:
                self.inspect(step, views)
            masks = self.reader.masks.of(step)
            self.masked = self.masked or any(mask is not None for mask in masks)
            if not self.masked and self.adapter.version > 1:
                self.reader.masks.warn_of_unused(step)
            infos = (*step.infos, step.team_info)
            self.info_keys.update(key for info in infos for key, _ in numbers_in(info))
            if not any(step.present) or len(self.rewards) == LONGEST_TRIAL:
                return not any(step.present)
            beat()
            players, step = step.present, self.adapter.step(self.random_actions(masks, generator))
            self.note_rewards(step, players)

    def random_actions(self, masks: list[Any], generator: Any) -> list[Any]:
        actions = []
        for agent, codec in enumerate(self.reader.actions):
            mask = np.ones(codec.mask_width, bool) if masks[agent] is None else masks[agent]
            actions.append(codec.read(codec.draw(mask, generator).astype(np.float32)))
        return actions

    def inspect(self, step: Step, views: list[tuple[Any, Any]]) -> None:
        self.reader.write_observations(step, views)
        if any(step.present):
            self.pictures.add(hash(tuple(zlib.crc32(pixels) for _, pixels in views)))
        if self.reader.state:
            try:
                self.reader.write_states(step, [spare_view(self.reader.state)])
            except StateError as error:
                self.state_fault, self.reader.state = str(error), None

    def note_rewards(self, step: Step, players: list[bool]) -> None:
        rewards = self.reader.rewards(step, are_shared=True).astype(float)
        self.rewards.append(rewards)
        self.reward_counts.add(np.size(step.rewards))
        earned = {(self.adapter.teams[agent], rewards[agent]) for agent in np.flatnonzero(players)}
        self.teammates_differ |= len(earned) > len({team for team, _ in earned})

    def gave_team_rewards(self) -> bool:
        """A lone 0 says nothing: it may stand for a 0 for each."""
        return self.adapter.count > 1 and self.reward_counts == {1} and bool(np.any(self.rewards))

    def saw_still_images(self) -> bool:
        has_images = any(codec.pixel_count for codec in self.reader.observations)
        return has_images and len(self.pictures) == 1
