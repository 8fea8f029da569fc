"""A task's agents and their spaces, as Gymnasium's."""

import json
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Space = gymnasium.Space[Any]


@dataclass(frozen=True)
class AgentSpec:
    """An agent as its networks see it: a Box has one axis, and an image's channels come last."""

    name: str
    team: str
    observation_space: Space
    action_space: Space
    has_action_mask: bool

    @property
    def observation_width(self) -> int:
        """Of an observation as a row of floats, with indices one-hot and without its images."""
        return value_count(self.observation_space)

    @property
    def action_width(self) -> int:
        """Of an action as a row of floats, with one for each index."""
        return sum(int(np.prod(part.shape or ())) for part in action_parts(self.action_space))

    @property
    def mask_width(self) -> int:
        """Of its action mask: an entry for each choice, and none for a Box."""
        parts = action_parts(self.action_space)
        return sum(value_count(p) for p in parts if not isinstance(p, gymnasium.spaces.Box))


@dataclass(frozen=True)
class Task:
    name: str
    #: By name, in their order.
    agents: dict[str, AgentSpec]
    #: Whether each agent's reward already is its team's, which otherwise is their sum.
    rewards_are_shared: bool


def read_space(fields: dict[str, Any]) -> Space:
    """From the JSON of python/bindings/specs.cpp."""
    spaces = gymnasium.spaces
    match fields["kind"]:
        case "box":
            low = [-np.inf if bound is None else bound for bound in fields["low"]]
            high = [np.inf if bound is None else bound for bound in fields["high"]]
            return spaces.Box(np.array(low, np.float32), np.array(high, np.float32))
        case "discrete":
            return spaces.Discrete(fields["counts"][0])
        case "multi_discrete":
            return spaces.MultiDiscrete(fields["counts"])
        case "multi_binary":
            return spaces.MultiBinary(fields["size"])
        case "image":
            image = spaces.Box(0, 255, tuple(fields["shape"]), np.uint8)
            vars(image)["channels_last"] = True
            return image
    return spaces.Dict([(name, read_space(part)) for name, part in fields["parts"]])


def read_agent(fields: dict[str, Any]) -> AgentSpec:
    spaces = read_space(fields["observation"]), read_space(fields["action"])
    return AgentSpec(fields["name"], fields["team"], *spaces, fields["masked"])


def read_task(fields: dict[str, Any] | str) -> Task:
    task = json.loads(fields) if isinstance(fields, str) else fields
    agents = {agent["name"]: read_agent(agent) for agent in task["agents"]}
    return Task(task["name"], agents, task["rewards_are_shared"])


def action_parts(space: Space) -> list[Space]:
    """The space itself, or each part of a Dict that is no Dict, in the order of their numbers."""
    if isinstance(space, gymnasium.spaces.Dict):
        return [inner for part in space.values() for inner in action_parts(part)]
    return [space]


def image_shapes(space: Space) -> list[tuple[int, ...]]:
    """Each as (height, width, channels), in the order in which they are stored."""
    if isinstance(space, gymnasium.spaces.Dict):
        return [shape for part in space.values() for shape in image_shapes(part)]
    return [space.shape or ()] if space.dtype == np.uint8 else []


def value_count(space: Space) -> int:
    if isinstance(space, gymnasium.spaces.Dict):
        return sum(map(value_count, space.values()))
    return 0 if image_shapes(space) else gymnasium.spaces.flatdim(space)


def choice_counts(space: Space) -> list[int]:
    """Of each part of a Discrete or MultiDiscrete space; none for any other."""
    if isinstance(space, gymnasium.spaces.Discrete):
        return [int(space.n)]
    return list(map(int, space.nvec)) if isinstance(space, gymnasium.spaces.MultiDiscrete) else []


def element_of(space: Space, values: NDArray[Any], pixels: NDArray[Any]) -> Any:
    """From how it is stored. The arrays may have axes before their last."""
    if isinstance(space, gymnasium.spaces.Dict):
        parts = {}
        for name, part in space.items():
            width, size = value_count(part), sum(int(np.prod(s)) for s in image_shapes(part))
            parts[name] = element_of(part, values[..., :width], pixels[..., :size])
            values, pixels = values[..., width:], pixels[..., size:]
        return parts
    if shapes := image_shapes(space):
        return pixels.reshape(*pixels.shape[:-1], *shapes[0])
    if counts := choice_counts(space):
        codes = np.split(values, np.cumsum(counts)[:-1], axis=-1)
        indices = np.stack([code.argmax(-1) for code in codes], -1)
        return indices if space.shape else indices[..., 0][()]
    return values.astype(space.dtype, copy=False)
