"""The native games of turns agree with OpenSpiel's, move by move.

Ours deals, and OpenSpiel's chance nodes are given the cards that our observations show.
"""

import random

import numpy as np
import pyspiel
import pytest
from small import pyharl

GAMES = 10_000


def poker_card(width):
    def card(state, seen):
        dealt = len(state.history())
        values = seen[dealt][2:] if dealt < 2 else seen[0][2 + width :]
        return int(values[:width].argmax())

    return card


def hanabi_card(players):
    """A player's hand comes first in the observation of the one before it."""
    size = 5 if players < 4 else 4

    def card(state, seen):
        history = state.full_history()
        dealing = len(history) < players * size
        holder, place = divmod(len(history), size) if dealing else (history[-1].player, size - 1)
        return int(seen[holder - 1][25 * place : 25 * (place + 1)].argmax())

    return card


def own_discs_first(state, player):
    planes = np.reshape(state.observation_tensor(player), (3, -1))
    return np.concatenate([planes[player], planes[1 - player]])


def at_random(state, generator):
    return generator.choice(state.legal_actions())


def by_peeking(state, generator):
    """Random games of Hanabi are soon lost. This looks at its own cards, and seldom misplays."""
    moves = state.legal_actions()
    generator.shuffle(moves)
    plays = [move for move in moves if "Play" in state.action_to_string(move)]
    good = [move for move in plays if state.child(move).returns() > state.returns()]
    others = [move for move in moves if move not in plays]
    return (plays if generator.random() < 0.03 else good or others or moves)[0]


def compare(ours, theirs, games, tensor, card=None, choose=at_random):
    """Returns the first player's returns."""
    generator, names, returns = random.Random(1), ours.possible_agents, []
    for game in range(games):
        shown, infos = ours.reset(seed=game)
        state, earned = theirs.new_initial_state(), np.zeros(len(names))
        while True:
            seen = [shown[name]["observation"] for name in names]
            while state.is_chance_node():
                state.apply_action(card(state, seen))
            assert earned.tolist() == state.returns()
            assert state.is_terminal() == (not ours.agents)
            if state.is_terminal():
                break
            mover = names[state.current_player()]
            assert infos[mover]["active_agent"] == mover
            assert shown[mover]["action_mask"].tolist() == state.legal_actions_mask()
            for player, values in enumerate(seen):
                assert values.tolist() == list(tensor(state, player))
            action = choose(state, generator)
            state.apply_action(action)
            shown, rewards, _, truncated, infos = ours.step({mover: action})
            assert not any(truncated.values())
            earned += [rewards[name] for name in names]
        returns.append(earned[0])
    return set(returns)


@pytest.mark.parametrize(("name", "cards", "most"), [("kuhn_poker", 3, 2), ("leduc_poker", 6, 13)])
def test_poker(name, cards, most):
    games = pyharl.parallel_env(name), pyspiel.load_game(name)
    tensor = pyspiel.State.information_state_tensor
    assert compare(*games, GAMES, tensor, poker_card(cards)) >= {-most, -1, 1, most}


def test_connect_four():
    games = pyharl.parallel_env("connect_four"), pyspiel.load_game("connect_four")
    assert compare(*games, GAMES, own_discs_first) == {-1, 0, 1}


def compare_hanabi(players, games, choose):
    ours = pyharl.parallel_env("hanabi", players=players)
    theirs = pyspiel.load_game("hanabi", {"players": players})
    tensor = pyspiel.State.observation_tensor
    return compare(ours, theirs, games, tensor, hanabi_card(players), choose)


def test_hanabi():
    assert 0 in compare_hanabi(2, GAMES, at_random)


@pytest.mark.parametrize("players", [2, 3, 4, 5])
def test_long_games_of_hanabi(players):
    assert compare_hanabi(players, 150, by_peeking) >= {0, 20, 25}


def test_hanabis_beliefs_are_what_counting_the_canonical_flags_gives():
    """So they tell a player nothing of its own cards."""
    flags, beliefs = (pyharl.parallel_env("hanabi", features=f) for f in ("canonical", "beliefs"))
    generator, copies = random.Random(1), np.tile([3, 2, 2, 2, 1], 5)
    for game in range(100):
        (shown, infos), (believed, _) = flags.reset(seed=game), beliefs.reset(seed=game)
        while flags.agents:
            mover = infos["player_0"]["active_agent"]
            seen = shown[mover]["observation"]
            heights = (seen[167:192].reshape(5, 5) * np.arange(1, 6)).sum(1)
            discarded = np.add.reduceat(seen[203:253], np.cumsum(copies) - copies)
            built = (np.arange(5) < heights[:, None]).ravel()
            unseen = copies - discarded - built - seen[:125].reshape(5, 25).sum(0)
            weights = seen[308:483].reshape(5, 35)[:, :25] * unseen
            playable = (np.arange(5) == heights[:, None]).ravel()
            chances = weights @ playable / weights.sum(1).clip(1)
            assert believed[mover]["observation"][1:45:9] == pytest.approx(chances, abs=1e-6)
            legal = np.flatnonzero(shown[mover]["action_mask"])
            action = generator.choices(legal, [0.1 if 5 <= move < 10 else 1 for move in legal])[0]
            shown, *_, infos = flags.step({mover: action})
            believed = beliefs.step({mover: action})[0]
