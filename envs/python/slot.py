"""One environment, and its arrays in shared memory; see SlotLayout in description.hpp."""

from __future__ import annotations

from typing import Any

from .adapters import Adapter, StateError, Step
from .reader import WITHOUT_STATE, Reader, numbers_in
from .sources import seed_globals
from .space_codecs import Codec
from .spaces import UnsupportedError, np

GOES_ON, TERMINATED, TRUNCATED = range(3)


class Slot:
    def __init__(self, adapter: Adapter, orders: dict[str, Any], memory: Any, offset: int) -> None:
        def array(region: list[int], dtype: Any) -> Any:
            return np.frombuffer(memory, dtype, region[1], offset + region[0])

        def views(regions: list[Any]) -> list[tuple[Any, Any]]:
            return [(array(r["values"], "f4"), array(r["pixels"], "u1")) for r in regions]

        layout, description = orders["layout"], orders["description"]
        adapter.respawns = description["respawns"]
        self.adapter = adapter
        self.image_stride = orders["image_stride"]
        self.description = description
        self.joined_actions = array(layout["actions"], "f4")
        self.statistics = array(layout["statistics"], "f8")
        self.rewards = array(layout["rewards"], "f4")
        self.present = array(layout["present"], "u1")
        self.ending = array(layout["ending"], "u1")
        self.observations = views(layout["observations"])
        self.states = views(layout["states"])
        self.masks = [array(region, "u1") for region in layout["masks"]]
        self.statistic_indices = {key: i for i, key in enumerate(description["info_keys"])}
        self.reseeds = description["uses_global_generators"]
        self.step_seed = 0
        #: Each agent's latest value of each statistic in this episode.
        self.reported: dict[int, dict[int, float]] = {}
        self.reader: Reader
        self.actions: list[tuple[Codec, Any]] = []

    def read_spaces(self) -> None:
        self.reader = Reader(self.adapter, self.image_stride, uses_state=bool(self.states))
        if self.reader.sizes() != self.description["sizes"]:
            raise UnsupportedError("the factory made environments with different spaces")
        ends = np.cumsum([codec.action_width for codec in self.reader.actions])
        parts = np.split(self.joined_actions, ends[:-1])
        self.actions = [(codec, parts[i]) for i, codec in enumerate(self.reader.actions)]

    def reset(self, seed: int) -> None:
        seed_globals(seed)
        self.step_seed = seed
        self.reported.clear()
        step = self.adapter.reset(seed)
        if not any(step.present):
            raise UnsupportedError("the environment has no agents after a reset")
        self.rewards[:] = self.statistics[:] = 0
        self.write(step)

    def step(self) -> None:
        if self.reseeds:
            # A neighbour in this process has drawn from them since. The numbers are those of a
            # linear congruential generator with the full period.
            self.step_seed = (self.step_seed * 1664525 + 1013904223) % 2**32
            seed_globals(self.step_seed)
        step = self.adapter.step([codec.read(action) for codec, action in self.actions])
        self.rewards[:] = self.reader.rewards(step, self.description["rewards_are_shared"])
        if self.description["gives_team_rewards"] and np.size(step.rewards) > 1:
            raise UnsupportedError(
                "there is a reward for each agent now, but the trial episode had one for the team; "
                "say with --team_reward whether they are summed or shared"
            )
        self.write(step)

    def write(self, step: Step) -> None:
        self.present[:] = step.present
        over = not any(step.present)
        self.ending[0] = (TRUNCATED if step.truncated else TERMINATED) if over else GOES_ON
        try:
            if not self.actions:
                self.read_spaces()
            self.reader.write_observations(step, self.observations)
            self.write_masks(step)
            self.reader.write_states(step, self.states)
        except StateError as error:
            raise StateError(f"{error}; {WITHOUT_STATE}") from error
        if self.statistic_indices:
            self.note_statistics(step)

    def write_masks(self, step: Step) -> None:
        for agent, mask in enumerate(self.reader.masks.of(step)):
            if self.masks[agent].size:
                self.masks[agent][:] = 1 if mask is None else mask
            elif mask is not None:
                raise UnsupportedError(
                    f"{self.adapter.names[agent]} has an action mask now, but had none in the "
                    "trial episode; give one at every reset, all ones where nothing is forbidden"
                )

    def note_statistics(self, step: Step) -> None:
        """At every step, since the trainer may cut an episode short."""
        changed = set()
        for agent, info in enumerate((*step.infos, step.team_info)):
            for key, value in numbers_in(info):
                if (index := self.statistic_indices.get(key)) is not None:
                    self.reported.setdefault(index, {})[agent] = value
                    changed.add(index)
        for index in changed:
            values = self.reported[index].values()
            self.statistics[index] = sum(values) / len(values)
