"""One environment, and its arrays in shared memory; see SlotLayout in description.hpp."""

from __future__ import annotations

from typing import Any

from .adapters import Adapter, Step
from .sources import seed_globals
from .spaces import Codec, flat, np, write_mask
from .survey import Codecs, numbers_in

GOES_ON, TERMINATED, TRUNCATED = range(3)


class Slot:
    def __init__(self, adapter: Adapter, orders: dict[str, Any], memory: Any, offset: int) -> None:
        def array(region: list[int], dtype: Any) -> Any:
            return np.frombuffer(memory, dtype, region[1], offset + region[0])

        def views(regions: list[Any]) -> list[tuple[Any, Any]]:
            return [(array(r["values"], "f4"), array(r["pixels"], "u1")) for r in regions]

        layout, description = orders["layout"], orders["description"]
        self.adapter = adapter
        self.orders = orders
        self.joined_actions = array(layout["actions"], "f4")
        self.statistics = array(layout["statistics"], "f8")
        self.rewards = array(layout["rewards"], "f4")
        self.present = array(layout["present"], "u1")
        self.ending = array(layout["ending"], "u1")
        self.observations = views(layout["observations"])
        self.states = views(layout["states"])
        self.masks = [(i, array(r, "u1")) for i, r in enumerate(layout["masks"]) if r[1]]
        self.statistic_indices = {key: i for i, key in enumerate(description["statistics"])}
        self.reseeds = description["uses_global_generators"]
        self.step_seed = 0
        #: Each agent's latest value of each statistic in this episode.
        self.reported: dict[int, dict[int, float]] = {}
        self.codecs: Codecs
        self.actions: list[tuple[Codec, Any]] = []

    def read_spaces(self) -> None:
        self.codecs = Codecs(self.adapter, self.orders)
        if self.codecs.sizes() != self.orders["description"]["sizes"]:
            raise ValueError("the factory made environments with different spaces")
        ends = np.cumsum([codec.action_width for codec in self.codecs.actions])
        parts = np.split(self.joined_actions, ends[:-1])
        self.actions = [(codec, parts[i]) for i, codec in enumerate(self.codecs.actions)]

    def reset(self, seed: int) -> None:
        seed_globals(seed)
        self.step_seed = seed
        self.reported.clear()
        step = self.adapter.reset(seed)
        if not any(step.present):
            raise ValueError("the environment has no agents after a reset")
        if not self.actions:
            self.read_spaces()
        self.rewards[:] = 0
        self.write(step)

    def step(self) -> None:
        if self.reseeds:
            # A neighbour in this process has drawn from them since. The numbers are those of a
            # linear congruential generator with the full period.
            self.step_seed = (self.step_seed * 1664525 + 1013904223) % 2**32
            seed_globals(self.step_seed)
        step = self.adapter.step([codec.read(action) for codec, action in self.actions])
        self.rewards[:] = flat(step.rewards, self.adapter.count, "the reward")
        self.write(step)

    def write(self, step: Step) -> None:
        self.present[:] = step.present
        over = not any(step.present)
        self.ending[0] = (TRUNCATED if step.truncated else TERMINATED) if over else GOES_ON
        for agent, (values, pixels) in enumerate(self.observations):
            observation = step.observations[agent]
            if observation is None:
                values[:] = pixels[:] = 0
            else:
                self.codecs.observations[agent].write(observation, values, pixels)
        for agent, mask in self.masks:
            what = f"the mask of {self.adapter.names[agent]}"
            write_mask(self.adapter.mask(step, agent), mask, what)
        if not self.masks:
            self.refuse_unforeseen_masks(step)
        # Nothing follows a termination, and some environments have no state after one.
        if self.codecs.state and self.ending[0] != TERMINATED:
            states = self.adapter.state()
            if states is None:
                raise ValueError("state() gave a state after the reset, but gives none now")
            for view, (values, pixels) in enumerate(self.states):
                self.codecs.state.write(states[view], values, pixels)
        if self.statistic_indices:
            self.note_statistics(step, over)

    def refuse_unforeseen_masks(self, step: Step) -> None:
        for agent, codec in enumerate(self.codecs.actions):
            if self.adapter.mask(step, agent) is not None and codec.description["kind"] != "box":
                raise ValueError(
                    f"{self.adapter.names[agent]} has an action_mask now, but had none in the "
                    "trial episode; give one at every reset, all ones where nothing is forbidden"
                )

    def note_statistics(self, step: Step, over: bool) -> None:
        for agent, info in enumerate(step.infos):
            for key, value in numbers_in(info):
                if key in self.statistic_indices:
                    self.reported.setdefault(self.statistic_indices[key], {})[agent] = value
        if over:
            self.statistics[:] = 0
            for index, values in self.reported.items():
                self.statistics[index] = sum(values.values()) / len(values)
