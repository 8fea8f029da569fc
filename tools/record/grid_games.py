"""Records steps and starts of the original of lbf, rware or overcooked, for tests/envs/grid.

    python tools/record/grid_games.py rware rware-tiny-4ag-v2 --actors EXPORT --out tests/data/grid

It plays `--steps` steps at random, and as many with the actors of `harl export`, if given. Those
that are kept are taken in turn from every kind of step that occurred. With S steps, R starts and A
agents, the safetensors file has the family and `env_args` as metadata, and holds:

    {before,after}.FIELD   [S, size]   the fields that our environment saves
    actions, rewards       [S, A]
    over                   [S]
    seen                   [S, A]      the fingerprint of each observation after the step
    draws                  [S, 4]      in rware, twice a new request's rank and of how many, or 0, 0
    start.FIELD            [R, size]
"""

import argparse
import importlib
import itertools
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from grid_originals import Arrays, Copies, np, original

COPIES = 25
FINGERPRINT_BASE = 1_000_003

#: From observations [copies, agents, size] to actions [copies, agents].
Player = Callable[[Any], Any]


def fingerprints(observations: Any) -> Any:
    """The sum of value[i] * base^(i + 1) modulo 2^32, which is exact, since all are integers."""
    whole = observations.astype(np.int32)
    assert (whole == observations).all()
    powers = np.cumprod(np.full(whole.shape[-1], FINGERPRINT_BASE, np.uint32), dtype=np.uint32)
    return (whole.view(np.uint32) * powers).sum(-1, dtype=np.uint32).view(np.int32)


def random_player(game: Copies, chances: list[float] | None = None) -> Player:
    random = np.random.default_rng(1)
    return lambda _seen: random.choice(game.actions, (COPIES, game.agents), p=chances)


def trained_player(game: Copies, export: Path) -> Player:
    """Samples from the actors, to which every action is open."""
    runtime: Any = importlib.import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    files = (export / f"onnx/actor_agent{agent}.onnx" for agent in range(game.agents))
    actors = [runtime.InferenceSession(file, options) for file in files]
    random = np.random.default_rng(2)

    def act(actor: Any, seen: Any) -> Any:
        offered = {"obs": seen, "available_actions": np.ones((COPIES, game.actions), np.uint8)}
        inputs = {entry.name: offered[entry.name] for entry in actor.get_inputs()}
        (chances,) = actor.run(["probabilities"], inputs)
        return (chances.cumsum(1)[:, :-1] < random.random((COPIES, 1))).sum(1)

    return lambda seen: np.stack(
        [act(actor, seen[:, agent].astype(np.float32)) for agent, actor in enumerate(actors)], 1
    )


def prefixed(prefix: str, fields: Arrays) -> Arrays:
    return {f"{prefix}.{name}": values for name, values in fields.items()}


def joined(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def play(game: Copies, player: Player, steps: int, label: str) -> Arrays:
    parts, over = [], np.ones(COPIES, bool)
    for _ in range(-(-steps // COPIES)):
        game.restart(over)
        part = prefixed("before", game.fields())
        part["actions"] = player(game.observations())
        part |= game.step(part["actions"])
        part |= {"seen": fingerprints(game.observations()), **prefixed("after", game.fields())}
        parts.append(part)
        over = part["over"]
    played = joined(parts)
    endings, rewards = played["over"].sum(), played["rewards"].sum()
    print(f"{label}: {len(played['over'])} steps, {endings} endings, rewards of {rewards:.0f}")
    if "hashed_tie" in played:
        print(f"  {played.pop('hashed_tie').sum()} with a tie that the original breaks otherwise")
    return played


def starts(game: Copies, count: int) -> Arrays:
    parts = []
    for _ in range(-(-count // COPIES)):
        game.restart(np.ones(COPIES, bool))
        parts.append(prefixed("start", game.fields()))
    return joined(parts)


def varied_rows(played: Arrays) -> Iterator[int]:
    """A step's kind is how much of each field changed, its rewards, and whether it was the last."""
    fields = [name.removeprefix("before.") for name in played if name.startswith("before.")]
    changes = [(played[f"before.{name}"] != played[f"after.{name}"]).sum(1) for name in fields]
    kinds = np.column_stack([*changes, (played["rewards"] > 0).sum(1), played["over"]])
    by_kind = defaultdict(list)
    for row in np.random.default_rng(3).permutation(len(kinds)):
        by_kind[tuple(kinds[row])].append(row)
    for rows in itertools.zip_longest(*sorted(by_kind.values(), key=len)):
        yield from (row for row in rows if row is not None)


def compact(name: str, values: Any) -> Any:
    if name == "rewards":
        return values.astype(np.float32)
    return values.astype(np.uint8 if values.min() >= 0 and values.max() < 256 else np.int32)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("family", choices=["lbf", "rware", "overcooked"])
    parser.add_argument("scenario")
    parser.add_argument("--random_reset", action="store_true", help="overcooked's option")
    parser.add_argument("--crowded", action="store_true", help="in rware, add play from jams")
    parser.add_argument("--actors", type=Path, help="a folder that harl export wrote")
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--out", type=Path, required=True, help="the folder for a small sample")
    parser.add_argument("--all", type=Path, help="a folder for all steps, and 10,000 starts")
    args = parser.parse_args()

    options = {"scenario": args.scenario} | ({"random_reset": True} if args.random_reset else {})
    game = original(args.family, options, COPIES)
    parts = [play(game, random_player(game), args.steps, "at random")]
    if args.actors:
        parts.append(play(game, trained_player(game, args.actors), args.steps, "trained"))
    if args.crowded:
        jams = original(args.family, options, COPIES, is_crowded=True)
        mostly_forward = random_player(jams, [0.02, 0.9, 0.03, 0.03, 0.02])
        parts.append(play(jams, mostly_forward, args.steps, "in jams"))
    played, begun = joined(parts), starts(game, 10_000 if args.all else 250)

    def save(folder: Path, rows: Any, start_count: int | None) -> None:
        arrays = {name: values[rows] for name, values in played.items()}
        arrays |= {name: values[:start_count] for name, values in begun.items()}
        folder.mkdir(parents=True, exist_ok=True)
        importlib.import_module("safetensors.numpy").save_file(
            {name: np.ascontiguousarray(compact(name, values)) for name, values in arrays.items()},
            folder / f"{args.scenario}{'-random_reset' * args.random_reset}.safetensors",
            {"family": args.family, "env_args": json.dumps(options)},
        )

    save(args.out, list(itertools.islice(varied_rows(played), 150)), 250)
    if args.all:
        save(args.all, slice(None), None)


if __name__ == "__main__":
    main()
