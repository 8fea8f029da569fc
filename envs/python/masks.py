"""Finds the action masks, wherever an environment gives them."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from .adapters import Adapter, Step, defines, layers
from .space_codecs import Choices, Codec, MixedAction
from .spaces import UnsupportedError, flat, kind_of, np, numbers_of

#: What has one of these names is a mask, or a mistake.
SURE = (
    "action_mask",
    "action_masks",
    "actions_mask",
    "valid_action_mask",
    "legal_action_mask",
    "legal_actions_mask",
)
#: These are taken if they fit the action space, as flags or as a list of the allowed actions.
LIKELY = ("avail_actions", "available_actions", "legal_actions", "valid_actions", "legal_moves")
#: Tianshou's name, which other things have too. It is taken from an observation, if it fits.
VAGUE = "mask"
#: The keys under which an observation stands beside its mask.
WRAPPED = ("observation", "observations", "obs")
#: The names of a method's parameter that mean the agent.
AGENT = re.compile(r"(agent|player)?_?(id|idx|index|name|key|number)?|i|a")
OTHER_MASK = re.compile(r"^mask$|action.*mask|mask.*action", re.IGNORECASE)
ADVICE = "give the mask as action_mask in the info"
KEYS = frozenset((*SURE, *LIKELY, VAGUE))
MEMBERS = [
    *(prefix + name for name in (*SURE, *LIKELY) for prefix in ("", "get_")),
    "get_avail_agent_actions",
]


def holds_mask(value: Any) -> bool:
    return isinstance(value, Mapping) and not KEYS.isdisjoint(value)


def declares_mask(space: Any, strict: bool) -> bool:
    kind = kind_of(space)
    if kind == "Dict" and any(key in space.spaces for key in (SURE if strict else SURE[:1])):
        return True
    if not strict or kind not in ("Dict", "Tuple"):
        return False
    parts = space.spaces.values() if kind == "Dict" else space.spaces
    return any(declares_mask(part, strict) for part in parts)


def entries(holder: Any) -> list[tuple[str, Any]]:
    """Those that have a mask's name."""
    if not holds_mask(holder):
        return []
    return [(key, value) for key, value in holder.items() if key in KEYS and value is not None]


def masks_neighbour(part: Mapping[Any, Any]) -> bool:
    """Whether its `mask` says which rows of another entry are padding."""
    rows = getattr(part[VAGUE], "shape", ())[:1]
    others = (value for key, value in part.items() if key not in (VAGUE, *WRAPPED))
    return bool(rows) and any(getattr(value, "shape", ())[:1] == rows for value in others)


def nested_entries(observation: Any, what: str) -> Iterator[tuple[str, Any]]:
    """The shallowest come first."""
    level = [observation]
    while level := [part for part in level if isinstance(part, (dict, tuple))]:
        found = [
            (key, value)
            for part in level
            for key, value in entries(part)
            if key != VAGUE or not masks_neighbour(dict(part))
        ]
        sure = [key for key, _ in found if key in SURE]
        if len(set(sure)) < len(sure):
            raise UnsupportedError(
                f"several parts of {what} have a mask; give the agent's own at the top level"
            )
        yield from found
        level = [p for part in level for p in (part.values() if isinstance(part, dict) else part)]


def masks_of_parts(mask: Any, codec: MixedAction, what: str) -> Mapping[Any, Any] | None:
    """By key, unless the mask is flat. A part without one is free."""
    keys = [key for key, _, _, _ in codec.parts]
    if isinstance(mask, Mapping):
        if unknown := [key for key in mask if key not in keys]:
            raise UnsupportedError(f"{what} has the key {unknown[0]!r}, but the action has {keys}")
        return mask
    if (
        isinstance(mask, (tuple, list))
        and len(mask) == len(keys)
        and not any(map(np.isscalar, mask))
    ):
        return {key: mask[index] for index, key in enumerate(keys)}
    return None


def as_flags(mask: Any, codec: Codec, what: str, strict: bool) -> Any:
    """Takes a flat mask, or one for each part of a MultiDiscrete, a Dict or a Tuple."""
    if isinstance(codec, MixedAction) and (by_key := masks_of_parts(mask, codec, what)) is not None:
        return np.concatenate(
            [
                np.ones(part.mask_width, bool)
                if by_key.get(key) is None or not part.mask_width
                else as_flags(by_key[key], part, f"{what}[{key!r}]", strict)
                for key, part, _, _ in codec.parts
            ]
        )
    if isinstance(mask, (tuple, list)) and mask and np.ndim(mask[0]):
        mask = np.concatenate([np.ravel(part) for part in mask])
    flags = flat(numbers_of(mask, what) if strict else mask, codec.mask_width, what)
    allowed = flags != 0
    if strict and flags.dtype != bool:
        odd = flags != allowed
        if codec.kind == "multi_binary":
            odd &= flags != 2  # Gymnasium's mark for a part that is free.
        if odd.any():
            raise UnsupportedError(
                f"{what} holds {flags[odd][0]}; it must have 1 for an allowed action, and else 0"
            )
    return allowed


def listed_actions(value: Any, codec: Codec) -> Any:
    """The flags for a list of different actions; None if it is no such list."""
    if not isinstance(codec, Choices) or codec.kind != "discrete":
        return None
    if not isinstance(value, (Sequence, set, frozenset, np.ndarray)) or not np.iterable(value):
        return None
    if not all(isinstance(a, (int, np.integer)) and not isinstance(a, bool) for a in value):
        return None
    flags = np.isin(np.arange(codec.value_count) + codec.start, list(value))
    return flags if flags.sum() == len(value) else None


def if_it_fits(name: str, value: Any, codec: Codec) -> Any:
    listed = None if name == VAGUE else listed_actions(value, codec)
    # Only with two actions can a value be both. OpenSpiel lists them, and SMAC has flags.
    if listed is not None and "avail" not in name and not isinstance(value, np.ndarray):
        return listed
    try:
        return None if np.isscalar(value) else as_flags(value, codec, name, strict=True)
    except (UnsupportedError, ValueError):
        return listed


def accepts(method: Callable[..., Any], agent: Any) -> bool:
    try:
        method(agent)
    except NotImplementedError:
        return True
    except (LookupError, TypeError, ValueError):
        return False
    return True


class Masks:
    """Those of one environment, once it has been reset."""

    def __init__(self, adapter: Adapter, codecs: Sequence[Codec]) -> None:
        self.adapter = adapter
        self.codecs = codecs
        self.strict = adapter.version > 1
        self.declared = [declares_mask(space, self.strict) for space in adapter.observation_spaces]
        #: What was taken for a mask or left unread, that a user should hear of.
        self.warnings: set[str] = set()
        self.member_name = ""
        #: Gives the mask of the agent that it is told, or else the masks of all.
        self.member: Callable[..., Any] | None = None
        self.member_takes_agent = False
        #: What that member calls each agent.
        self.member_keys: Sequence[Any] = adapter.agents
        #: Why each other member with a mask's name is not used.
        self.unused_members: list[str] = []
        if self.strict and adapter.may_hold_masks:
            self.find_member()

    def find_member(self) -> None:
        actions_are_changed = False
        for layer in layers(self.adapter.env):
            for name in (name for name in MEMBERS if defines(layer, name)):
                if actions_are_changed:
                    self.leave(name, "a wrapper changes the actions")
                elif self.take(layer, name):
                    self.member_name = name
                    return
            # That is the method of Gym's ActionWrapper.
            actions_are_changed |= callable(getattr(type(layer), "action", None))

    def leave(self, name: str, reason: str) -> bool:
        self.unused_members.append(f"{name} is not used as a mask, since {reason}; {ADVICE}")
        return False

    def take(self, layer: Any, name: str) -> bool:
        member = getattr(layer, name)
        if callable(member):
            return self.take_method(member, name)
        if np.isscalar(member):
            return False  # It is a setting.
        if name in SURE:
            self.member = functools.partial(getattr, layer, name)
            return True
        flags = (
            if_it_fits(name, self.share(name, member, 0), self.codecs[0])
            if not isinstance(member, Mapping)
            else None
        )
        if flags is not None and not flags.all():
            self.leave(name, "an attribute of that name may only list the actions")
        return False

    def take_method(self, method: Callable[..., Any], name: str) -> bool:
        parameters = list(inspect.signature(method).parameters.values())
        takes_agent = bool(parameters and AGENT.fullmatch(parameters[0].name))
        variable = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        if any(p.default is p.empty and p.kind not in variable for p in parameters[takes_agent:]):
            return self.leave(name, "it needs arguments")
        if not takes_agent:
            if self.adapter.count > 1 and "_mask" not in name and "avail" not in name:
                return False  # As lbforaging's does, it may list every joint action.
            self.member = method
            return True
        for keys in (self.adapter.agents, range(self.adapter.count)):
            if any(accepts(method, key) for key in keys):
                self.member, self.member_takes_agent, self.member_keys = method, True, keys
                return True
        return self.leave(name, "it takes neither an agent's name nor its index")

    def warn_of_unused(self, step: Step) -> None:
        """For a game that has given no mask, names what may have been meant as one."""
        self.warnings.update(self.unused_members)
        for holder in (*step.observations, *step.infos, step.team_info):
            for key, value in holder.items() if isinstance(holder, Mapping) else ():
                if not OTHER_MASK.search(str(key)) or key in SURE:
                    continue
                if any(if_it_fits(VAGUE, value, codec) is not None for codec in self.codecs):
                    self.warnings.add(f"{key} is not used as a mask; if it is one, {ADVICE}")

    def ask(self, *agent: Any) -> Any:
        try:
            return self.member(*agent) if self.member else None
        except NotImplementedError:  # It is a base class's.
            return None

    def of(self, step: Step) -> list[Any]:
        """Each agent's flags, or None where it has no mask."""
        of_team = self.ask() if not self.member_takes_agent and any(step.present) else None
        return [self.of_agent(step, agent, of_team) for agent in range(self.adapter.count)]

    def of_agent(self, step: Step, agent: int, of_team: Any) -> Any:
        codec, name = self.codecs[agent], self.adapter.names[agent]
        if step.masks:
            found = [(SURE[0], step.masks[agent])] if codec.mask_width else []
        elif self.strict:
            found = self.candidates(step, agent, of_team)
        else:
            found = [(SURE[0], self.in_version_1(step, agent))]
        found = [(key, value) for key, value in found if value is not None]
        for key, value in found:
            if "_mask" not in key:
                continue
            if codec.mask_width:
                return as_flags(value, codec, f"the {key} of {name}", self.strict)
            self.warnings.add(f"{key} is not used for a Box, whose actions cannot be masked")
        for key, value in found if codec.mask_width else ():
            flags = if_it_fits(key, value, codec)
            if flags is not None:
                if key == VAGUE:
                    self.warnings.add(f"{key!r} is read as an action mask; rename it if it is none")
                return flags
            if key != VAGUE and not np.isscalar(value):
                self.warnings.add(f"{key} is not used as a mask, since it does not fit the actions")
        return None

    def candidates(self, step: Step, agent: int, of_team: Any) -> list[tuple[str, Any]]:
        seen, info = step.observations[agent], step.infos[agent]
        found = [entry for entry in entries(info) if entry[0] != VAGUE] if info else []
        if isinstance(seen, (dict, tuple)):
            found[:0] = nested_entries(seen, f"the observation of {self.adapter.names[agent]}")
        if step.team_info:
            shared = (entry for entry in entries(step.team_info) if entry[0] != VAGUE)
            found += [(key, self.share(key, value, agent)) for key, value in shared]
        if self.member and step.present[agent] and not any(key in SURE for key, _ in found):
            if self.member_takes_agent:
                found.append((self.member_name, self.ask(self.member_keys[agent])))
            else:
                found.append((self.member_name, self.share(self.member_name, of_team, agent)))
        return found

    def in_version_1(self, step: Step, agent: int) -> Any:
        seen, info = step.observations[agent], step.infos[agent]
        is_wrapped = kind_of(self.adapter.observation_spaces[agent]) != "Dict"
        if isinstance(seen, Mapping) and (self.declared[agent] or is_wrapped):
            return seen.get(SURE[0])
        if step.team_info and step.team_info.get(SURE[0]) is not None:
            return step.team_info[SURE[0]][agent]
        return info.get(SURE[0]) if isinstance(info, dict) else None

    def share(self, name: str, masks: Any, agent: int) -> Any:
        """An agent's part of what is given for all: by agent, in rows, joined, or one for all."""
        adapter = self.adapter
        if isinstance(masks, Mapping):
            if masks and not any(key in masks for key in (*adapter.agents, *adapter.names)):
                raise UnsupportedError(f"{name} has the keys {list(masks)}, which name no agent")
            return masks.get(adapter.agents[agent], masks.get(adapter.names[agent]))
        if adapter.count == 1 or not isinstance(masks, (tuple, list, np.ndarray)):
            return masks
        if len(masks) == adapter.count and not np.isscalar(masks[0]):
            return masks[agent]
        widths = [codec.mask_width or codec.value_count for codec in self.codecs]
        if len(masks) == sum(widths):
            return masks[sum(widths[:agent]) : sum(widths[: agent + 1])]
        return masks
