"""Tells from names and rewards whether agents play against each other, and on which sides."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from .spaces import np

#: Patterns of two sides' names; None stands for all the others.
ENEMIES = (
    ("adversar|opponent|enem(y|ies)", None),
    ("predator|hunter", "prey"),
    ("pursuer|chaser", "evader|runner"),
    ("hider", "seeker"),
    ("tiger|wolf", "deer|sheep"),
)
#: Teammates may have these too, so the rewards must agree.
PERHAPS_ENEMIES = (
    (r"\bred", r"\bblue"),
    (r"\bhome\b", r"\baway\b"),
    ("attacker", "defender"),
    (r"\beve\b", r"\b(alice|bob)\b"),
    (r"\bteam ?[0a]\b", r"\bteam ?[1b]\b"),
    (r"\bteam ?1\b", r"\bteam ?2\b"),
)
#: With fewer steps, a sum other than 0 may stay the same by chance.
FEWEST_CONSTANT_SUMS = 16
FEWEST_PRIZES = 4
#: With fewer games, returns may oppose each other by chance.
FEWEST_GAMES = 8
CLEAR = "in trial games some agents gained what others lost"


def grouped(keys: Iterable[Hashable]) -> list[list[int]]:
    """The positions of each different key."""
    groups: dict[Hashable, list[int]] = {}
    for position, key in enumerate(keys):
        groups.setdefault(key, []).append(position)
    return list(groups.values())


def stem(name: str) -> str:
    return re.sub(r"[\W_]*\d+$", "", name)


def matching_sides(names: list[str], pairs: Any) -> Iterator[list[list[int]]]:
    words = [re.sub(r"[\W_]+", " ", name).lower() for name in names]
    for ours, theirs in pairs:
        first = [agent for agent, own in enumerate(words) if re.search(ours, own)]
        second = [
            a for a, own in enumerate(words) if a not in first and re.search(theirs or "", own)
        ]
        if first and second:
            yield sorted([first, second])


def sides_by_name(names: list[str], rewards: Any) -> list[list[int]] | None:
    for sides in matching_sides(names, ENEMIES):
        return sides
    for sides in matching_sides(names, PERHAPS_ENEMIES):
        ours, theirs = (rewards[:, side].mean(axis=1) for side in sides)
        if np.allclose(ours, theirs):
            continue
        are_crowds = min(map(len, sides)) > 1
        if are_crowds or (ours.std() * theirs.std() > 0 and np.corrcoef(ours, theirs)[0, 1] < -0.5):
            return sides
    return None


def is_mirrored(rewards: Any) -> bool:
    """Whether in each row some gain what the others lose, in all or each."""
    scale = np.abs(rewards).max()
    if not scale > 0:
        return False
    if np.abs(rewards.sum(axis=1)).max() < 1e-6 * scale:
        return True
    kinds = np.unique(rewards, axis=1)
    return kinds.shape[1] == 2 and bool(np.abs(kinds.sum(axis=1)).max() < 1e-6 * scale)


def has_constant_sum(rewards: Any) -> bool:
    spread = np.ptp(rewards, axis=0).max()
    is_constant = np.ptp(rewards.sum(axis=1)) < 1e-6 * spread
    return len(rewards) >= FEWEST_CONSTANT_SUMS and bool(is_constant)


def ends_with_a_winner(episode: Any) -> bool:
    """All fare alike until the last step, whose rewards may include a cost that each step has."""
    if len(episode) < 2 or np.ptp(episode[:-1], axis=1).any():
        return False
    return is_mirrored(episode[-1:]) or is_mirrored(episode[-1:] - episode[-2])


def shares_one_prize(episodes: list[Any]) -> bool:
    """Only the last step pays, always the same in all, as 1 for a win, but to different agents."""
    if len(episodes) < FEWEST_PRIZES or any(episode[:-1].any() for episode in episodes):
        return False
    prizes = np.concatenate([episode[-1:] for episode in episodes])
    return bool(np.ptp(prizes.sum(axis=1)) < 1e-6 * np.ptp(prizes, axis=0).max())


def common_part(stems: list[str]) -> str:
    """ "red" of "redmelee" and "redranged", and "adversary" of that and "leadadversary"."""
    shortest = min(stems, key=len)
    return shortest if all(shortest in each for each in stems) else os.path.commonprefix(stems)


def labels(names: list[str], sides: list[list[int]]) -> list[str]:
    """A name for each side's team, which no agent has."""
    stems = [common_part([stem(names[agent]).lower() for agent in side]) for side in sides]
    stems = [re.sub(r"\W", "_", each).strip("_") for each in stems]
    taken = {"", *(name.lower() for name in names)}
    if len(set(stems)) == len(sides) and taken.isdisjoint(stems):
        return stems
    return [f"side_{number}" for number in range(len(sides))]


def find_rivalry(names: list[str], episodes: list[Any]) -> dict[str, Any] | None:
    """What `read_rivalry` in description.cpp reads. An episode is its rewards, as [step][agent]."""
    rewards = np.concatenate(episodes) + 0.0  # No -0.
    if not np.isfinite(rewards).all():
        return None
    sides = sides_by_name(names, rewards)
    has_winners = any(map(ends_with_a_winner, episodes)) or shares_one_prize(episodes)
    if is_mirrored(rewards) or has_constant_sum(rewards) or has_winners:
        evidence = "in a trial some agents gained what others lost"
        if sides is None:
            sides = grouped(column.tobytes() for column in rewards.T)
            kinds = grouped(map(stem, names))
            sides = kinds if len(sides) > len(kinds) > 1 else sides
    elif sides is not None:
        evidence = f"it has the agents {names[sides[0][0]]!r} and {names[sides[1][0]]!r}"
    else:
        return None
    named = [[label, sides[index]] for index, label in enumerate(labels(names, sides))]
    return {"evidence": evidence, "sides": named}


def rivals_in_turns(names: list[str], episodes: list[Any]) -> dict[str, Any] | None:
    """The same from the returns of whole games. Those who always fare alike are a side."""
    returns = np.array([episode.sum(axis=0) for episode in episodes])
    if not np.isfinite(returns).all():
        return None
    sides = grouped(column.tobytes() for column in returns.T + 0.0)
    if len(sides) == 1 and any(episode.any() for episode in episodes):
        return None
    evidence = "its agents take turns, and had different returns in trial games"
    if len(sides) == 1:
        evidence = "its agents take turns, and trial games paid none"
        sides = grouped(names)
    else:
        means = np.array([returns[:, side].mean(axis=1) for side in sides])
        spread = means.var(axis=1).sum()
        # Where the sides are independent, the variance of their sum is the sum of their variances.
        opposed = len(returns) >= FEWEST_GAMES and means.sum(axis=0).var() < spread / 4
        are_single = len(sides) == len(names)
        if opposed or (is_mirrored(returns) and (are_single or len(returns) >= FEWEST_GAMES)):
            evidence = CLEAR
    named = [[label, sides[index]] for index, label in enumerate(labels(names, sides))]
    return {"evidence": evidence, "sides": named}
