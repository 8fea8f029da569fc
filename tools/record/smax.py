"""Records JaxMARL's HeuristicEnemySMAX for the tests in tests/envs/smax.

    python3 -m venv /tmp/jaxmarl
    /tmp/jaxmarl/bin/pip install jaxmarl==0.2.0 jax==0.10.2 numpy==2.4.6
    /tmp/jaxmarl/bin/python tools/record/smax.py tests/data/smax

Scripted allies play a batch of battles on each map, and a few single steps are kept, chosen so
that every kind of event is among them. Each case is one safetensors file. With S steps, R resets,
U units (A allies, then E enemies) and W watched allies, it holds:

    {before,after}.{x,y,health,cooldown}     [S, U]
    {before,after}.enemy.destination_{x,y}   [S, E]
    {before,after}.enemy.target              [S, E]         the index of an ally, or -1
    kind, action, jitter                     [S, U]         jitter is 0 for a unit that held fire
    step, reward, over                       [S]            step counts those played before
    done                                     [S, A]
    watched                                  [S, W]
    observation                              [S, W, size]   of the watched allies, after the step
    state, available                         [S, size], [S, A, actions]
    enemy_choices                            [S, E, actions]  counts in repeated draws
    start.{x,y,kind}                         [R, U]
    start.observation, start.state           [1, size]      of the first ally, in the first reset
"""

import argparse
import importlib
import json
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

jax: Any = importlib.import_module("jax")
np: Any = importlib.import_module("numpy")
smax: Any = importlib.import_module("jaxmarl.environments.smax")

Arrays = dict[str, Any]

BATCH = 32
WATCHED = 3
CHOICE_DRAWS = 250
UP, RIGHT, DOWN, LEFT, STOP, FIRST_ATTACK = range(6)
TICKS, TICK = 8, 1 / 16


@dataclass(frozen=True)
class Case:
    map_name: str
    steps: int
    resets: int = 64
    options: dict[str, Any] = field(default_factory=dict)


OTHER_RULES = {"see_enemy_actions": False, "walls_cause_death": False, "attack_mode": "random"}
CASES = {
    "3m": Case("3m", 60),
    "2s3z": Case("2s3z", 40, resets=1024),
    "3s5z": Case("3s5z", 20),
    "5m_vs_6m": Case("5m_vs_6m", 24),
    "10m_vs_11m": Case("10m_vs_11m", 16),
    "27m_vs_30m": Case("27m_vs_30m", 12),
    "3s5z_vs_3s6z": Case("3s5z_vs_3s6z", 16),
    "3s_vs_5z": Case("3s_vs_5z", 24),
    "6h_vs_8z": Case("6h_vs_8z", 20),
    "smacv2_5_units": Case("smacv2_5_units", 40, resets=2048),
    "smacv2_10_units": Case("smacv2_10_units", 20, resets=256),
    "smacv2_20_units": Case("smacv2_20_units", 12),
    "other_rules": Case("smacv2_5_units", 40, options={**OTHER_RULES, "max_steps": 30}),
}


def to_numpy(tree: Any) -> Any:
    return jax.tree.map(np.asarray, tree)


def ally_action(style: int, ally: int, units: Any, available: Any, rng: Any) -> int:
    """Style 2 acts at random, 3 hides and 4 runs at a wall. The others charge and focus fire."""
    x, y = units.unit_positions[ally]
    allies = len(units.unit_alive) - (len(available) - FIRST_ATTACK)
    if not units.unit_alive[ally]:
        return STOP
    if style == 2:
        # Now and then it orders an attack that is not available.
        careless = rng.random() < 0.2
        return int(rng.choice(len(available) if careless else np.flatnonzero(available)))
    if style == 3:
        return UP if y < 28.5 else LEFT if x > 4 else STOP
    if style == 4:
        return (UP, DOWN, LEFT, RIGHT)[ally % 4]
    in_range = np.flatnonzero(available[FIRST_ATTACK:])
    if len(in_range):
        return FIRST_ATTACK + int(in_range[units.unit_health[allies + in_range].argmin()])
    offsets = units.unit_positions[allies:][units.unit_alive[allies:]] - (x, y)
    dx, dy = offsets[np.hypot(*offsets.T).argmin()]
    return int(np.argmax([dy, dx, -dy, -dx]))


def jitter_draws(key: Any, unit_count: int) -> Any:
    """The [tick, unit] cooldown noise that `step_env` draws from `key`."""

    def tick(carried: Any, _: None) -> tuple[Any, Any]:
        carried, drawn = jax.random.split(carried)
        keys = jax.random.split(drawn, unit_count)
        return carried, jax.vmap(lambda k: jax.random.uniform(k, (), float, -TICK, 2 * TICK))(keys)

    return jax.lax.scan(tick, jax.random.split(key)[0], length=TICKS)[1]


def used_jitter(env: Any, before: Any, after: Any, draws: Any) -> Any:
    """For each unit that fired, the one of its draws that explains its new cooldown."""
    fired = after.unit_weapon_cooldowns > before.unit_weapon_cooldowns - TICKS * TICK + 0.01
    reload = np.asarray(env.unit_type_weapon_cooldowns)[after.unit_types]
    elapsed = TICK * np.arange(TICKS)[::-1, None]
    misses = np.abs(reload + draws - elapsed - after.unit_weapon_cooldowns)
    assert (misses.min(0)[fired] < 1e-5).all()
    return np.where(fired, draws[misses.argmin(0), np.arange(len(fired))], 0)


def events(env: Any, step: Arrays) -> set[str]:
    before, after, allies = step["before"].state, step["after"].state, env.num_allies
    died = before.unit_alive & ~after.unit_alive
    at_wall = ((after.unit_positions <= 0) | (after.unit_positions >= env.map_width)).any(1)
    ours, theirs = after.unit_alive[:allies].any(), after.unit_alive[allies:].any()
    offsets = before.unit_positions[allies:, None] - before.unit_positions[:allies]
    ranges = np.asarray(env.unit_type_attack_ranges)[before.unit_types[allies:], None]
    in_range = (np.linalg.norm(offsets, axis=-1) < ranges) & before.unit_alive[:allies]
    idle = (step["before"].enemy_policy_state.last_attacked_enemy < 0) & before.unit_alive[allies:]
    happened = {
        "start": before.step == 0,
        "win": ours and not theirs,
        "loss": theirs and not ours,
        "draw": not ours and not theirs,
        "limit": after.done and ours and theirs,
        "before limit": before.step == env.max_steps - 1 and not after.done,
        "ally at wall": (at_wall & before.unit_alive)[:allies].any(),
        "enemy at wall": (at_wall & before.unit_alive)[allies:].any(),
        "death": (died & ~at_wall).any(),
        "choice of targets": (idle & (in_range.sum(1) > 1)).any(),
        "fight": step["reward"] > 0,
        "chase": step["reward"] == 0 and 2 < before.step < 12,
    }
    return {name for name, value in happened.items() if value}


def play(env: Any, start: Any, rng: Any) -> list[Arrays]:
    """Every step of one battle from each of a batch of starts."""
    allies, unit_count = env.num_allies, env.num_allies + env.num_enemies

    @jax.jit  # type: ignore[untyped-decorator]
    @jax.vmap  # type: ignore[untyped-decorator]
    def advance(key: Any, before: Any, actions: Any) -> Arrays:
        orders = dict(zip(env.agents, actions, strict=True))
        seen, after, rewards, done, _ = env.step_env(key, before, orders)
        per_ally = {"observation": seen, "done": done, "available": env.get_avail_actions(after)}
        return {
            name: jax.numpy.stack([values[agent] for agent in env.agents])
            for name, values in per_ally.items()
        } | {
            "before": before,
            "after": after,
            "state": seen["world_state"],
            "reward": rewards[env.agents[0]],
            "draws": jitter_draws(key, unit_count),
        }

    # Wounded enemies let the allies win on every map, and wounds on both sides bring draws.
    styles = np.arange(BATCH) % 6
    health = start.state.unit_health.copy()
    health[styles == 1, allies:] = np.ceil(health[styles == 1, allies:] / 4)
    health[styles == 5] = 1
    states = start.replace(state=start.state.replace(unit_health=health))
    available = np.zeros((BATCH, allies, env.num_ally_actions), bool)
    available[:, :, :FIRST_ATTACK] = True
    steps = []
    playing = list(range(BATCH))
    while playing:
        actions = np.full((BATCH, allies), STOP, np.int32)
        for n in playing:
            units = element(states.state, n)
            actions[n] = [
                ally_action(styles[n], ally, units, available[n, ally], rng)
                for ally in range(allies)
            ]
        batch = to_numpy(advance(random_keys(rng, BATCH), states, actions))
        steps += [element(batch, n) for n in playing]
        states, available = batch["after"], batch["available"]
        playing = [n for n in playing if not states.state.done[n]]
    return steps


def element(batch: Any, index: int) -> Any:
    return jax.tree.map(lambda array: array[index], batch)


def stacked(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *arrays: np.stack(arrays), *trees)


def random_keys(rng: Any, *shape: int) -> Any:
    return rng.integers(2**32, size=(*shape, 2), dtype=np.uint32)


def choose(env: Any, steps: list[Arrays], count: int, rng: Any) -> list[Arrays]:
    """One step with each event, then the events in turn with more weight on fighting."""
    by_event: dict[str, list[int]] = {}
    for index in rng.permutation(len(steps)):
        for event in events(env, steps[index]):
            by_event.setdefault(event, []).append(index)
    turns = sorted(by_event) + ["fight", "chase", "death", "choice of targets"] * 4
    chosen: dict[int, Arrays] = {}
    for event in turns * count:
        if len(chosen) < count and by_event.get(event):
            index = by_event[event].pop()
            chosen[index] = steps[index]
    return list(chosen.values())


def enemy_choices(env: Any, states: Any, rng: Any) -> Any:
    def draw(keys: Any, state: Any) -> Any:
        seen = env.get_all_unit_obs(state)
        seen = jax.numpy.stack([seen[enemy] for enemy in env.enemy_agents])
        actions, _ = jax.vmap(env.get_enemy_actions, (0, None, None))(
            keys, state.enemy_policy_state, seen
        )
        return jax.numpy.stack([actions[enemy] for enemy in env.enemy_agents])

    keys = random_keys(rng, len(states.state.step), CHOICE_DRAWS)
    actions = np.asarray(jax.jit(jax.vmap(draw))(keys, states))
    return (actions[..., None] == np.arange(env.num_enemy_actions)).sum(2).astype(np.uint8)


def state_arrays(env: Any, prefix: str, states: Any) -> Arrays:
    units, minds = states.state, states.enemy_policy_state
    # The enemy numbers the allies backwards.
    target = minds.last_attacked_enemy
    arrays = {
        "x": units.unit_positions[..., 0],
        "y": units.unit_positions[..., 1],
        "health": units.unit_health,
        "cooldown": units.unit_weapon_cooldowns,
        "enemy.destination_x": minds.default_target[..., 0],
        "enemy.destination_y": minds.default_target[..., 1],
        "enemy.target": np.where(target < 0, -1, env.num_allies - 1 - target).astype(np.int32),
    }
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def last_actions(units: Any) -> Any:
    dx, dy = np.moveaxis(units.prev_movement_actions, -1, 0)
    move = np.select([dy > 0.5, dx > 0.5, dy < -0.5, dx < -0.5], [UP, RIGHT, DOWN, LEFT], STOP)
    return np.where(units.prev_attack_actions > 0, units.prev_attack_actions, move)


def record(case: Case, scale: int) -> Arrays:
    rng = np.random.default_rng(0)
    env = smax.HeuristicEnemySMAX(scenario=smax.map_name_to_scenario(case.map_name), **case.options)
    reset = jax.jit(jax.vmap(env.reset))
    resets = [to_numpy(reset(random_keys(rng, BATCH))) for _ in range(case.resets // BATCH)]
    first_seen, first_states = resets[0]
    start_positions = np.concatenate([states.state.unit_positions for _, states in resets])

    kept = choose(env, play(env, first_states, rng), case.steps * scale, rng)
    steps = stacked(kept)
    before, after = steps["before"].state, steps["after"].state
    # Mostly living allies, since the dead see nothing.
    priority = rng.random(steps["done"].shape) + 0.8 * steps["done"]
    watched = priority.argsort(1)[:, :WATCHED]
    return {
        **state_arrays(env, "before", steps["before"]),
        **state_arrays(env, "after", steps["after"]),
        "kind": before.unit_types,
        "action": last_actions(after).astype(np.uint8),
        "jitter": np.stack(
            [used_jitter(env, s["before"].state, s["after"].state, s["draws"]) for s in kept]
        ),
        "step": before.step,
        "reward": steps["reward"],
        "over": after.done.astype(np.uint8),
        "done": steps["done"].astype(np.uint8),
        "watched": watched.astype(np.uint8),
        "observation": np.take_along_axis(steps["observation"], watched[..., None], 1),
        "state": steps["state"],
        "available": steps["available"],
        "enemy_choices": enemy_choices(env, steps["before"], rng),
        "start.x": start_positions[..., 0],
        "start.y": start_positions[..., 1],
        "start.kind": np.concatenate([states.state.unit_types for _, states in resets]),
        "start.observation": first_seen[env.agents[0]][:1],
        "start.state": first_seen["world_state"][:1],
    }


def write_safetensors(path: Path, arrays: Arrays, metadata: dict[str, str]) -> None:
    types = {"float32": "F32", "int32": "I32", "uint8": "U8"}
    header: dict[str, Any] = {"__metadata__": metadata}
    data = b""
    for name, array in arrays.items():
        header[name] = {
            "dtype": types[array.dtype.name],
            "shape": array.shape,
            "data_offsets": [len(data), len(data) + array.nbytes],
        }
        data += array.tobytes()
    text = json.dumps(header, separators=(",", ":")).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def main() -> None:
    parser = argparse.ArgumentParser(description="Records JaxMARL's SMAX for the tests.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--scale", type=int, default=1, help="keep this many times more steps")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.cases:
        case = CASES[name]
        path = arguments.folder / f"{name}.safetensors"
        env_args = json.dumps({"map_name": case.map_name, **case.options})
        write_safetensors(path, record(case, arguments.scale), {"env_args": env_args})
        print(path, flush=True)


if __name__ == "__main__":
    main()
