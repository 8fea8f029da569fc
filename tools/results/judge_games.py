"""Holds runs to what is known of their games: Kuhn and Leduc poker, a zero-sum matrix game under
self-play, and PettingZoo's tic-tac-toe. It needs pyharl, OpenSpiel and PettingZoo.

python tools/results/judge_games.py RUN...
"""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

np, torch, pyharl = (importlib.import_module(name) for name in ("numpy", "torch", "pyharl"))


def config_of(run: Path) -> Any:
    return json.loads((run / "config.json").read_text())


def probabilities(actor: Any, observation: Any, mask: Any = None) -> Any:
    available = None if mask is None else torch.tensor([mask], dtype=torch.bool)
    with torch.no_grad():
        logits = actor(torch.tensor([observation]), available_actions=available).parameters
    return logits[0].double().softmax(0).numpy()


def poker_exploitability(run: Path) -> float:
    """OpenSpiel's NashConv / 2 of the sampled policy."""
    game = importlib.import_module("pyspiel").load_game(config_of(run)["main_args"]["env"])
    table = importlib.import_module("open_spiel.python.policy").TabularPolicy(game)
    policy = pyharl.load(run)
    actors = [policy.module(agent) for agent in policy.task.agents]
    for row, state in enumerate(table.states):
        table.action_probability_array[row] = probabilities(
            actors[state.current_player()],
            state.information_state_tensor(),
            state.legal_actions_mask(),
        )
    judge = importlib.import_module("open_spiel.python.algorithms.exploitability")
    return float(judge.nash_conv(game, table)) / 2


def matrix_exploitability(run: Path) -> dict[str, float]:
    """NashConv / 2 of a game of one round: of the latest policy, and of the pool's even mixture."""
    first, second = np.array(config_of(run)["env_args"]["agent_payoffs"])

    def strategies(weights: str) -> Any:
        policy = pyharl.load(weights)
        start = [1.0] + [0.0] * sum(first.shape)
        return [probabilities(policy.module(agent), start) for agent in policy.task.agents]

    def exploitability(rows: Any, columns: Any) -> float:
        return float((first @ columns).max() + (rows @ second).max()) / 2

    pool = [strategies(str(file)) for file in sorted(run.glob("pool/*.safetensors"))]
    return {
        "latest": exploitability(*strategies(str(run))),
        "mixture": exploitability(*np.mean(pool, axis=0)),
    }


def lost_games(run: Path) -> list[int]:
    """For each seat of tic-tac-toe, how many of all possible games the greedy policy loses."""
    policy = pyharl.load(run)
    env = importlib.import_module("pettingzoo.classic.tictactoe_v3").env()

    def losses(seat: str, moves: list[int]) -> int:
        env.reset()
        for move in moves:
            env.step(move)
        if any(env.terminations.values()):
            return int(env.rewards[seat] < 0)
        seen = env.observe(env.agent_selection)
        if env.agent_selection == seat:
            return losses(seat, [*moves, int(policy.act({seat: seen})[0][seat])])
        return sum(
            losses(seat, [*moves, int(move)]) for move in np.flatnonzero(seen["action_mask"])
        )

    return [losses(seat, []) for seat in env.possible_agents]


def main() -> None:
    judges = {"matrix_game": matrix_exploitability, "pettingzoo": lost_games}
    for run in map(Path, sys.argv[1:]):
        print(run, judges.get(config_of(run)["main_args"]["env"], poker_exploitability)(run))


if __name__ == "__main__":
    main()
