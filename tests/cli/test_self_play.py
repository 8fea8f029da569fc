"""Pools, past weights, matches and games against a person, as users run them."""

import json
import shutil
import subprocess

import pytest
from kills import train_alone_and_with_kills
from runs import checkpoints, contents, flags, metrics, read_json, results
from safetensors.numpy import load_file

KILLS = 20
#: Rock, paper, scissors.
HANDS = [[[0, -1, 1], [1, 0, -1], [-1, 1, 0]], [[0, 1, -1], [-1, 0, 1], [1, -1, 0]]]


def tiny(env="connect_four", **options):
    """100 steps an update."""
    usual = dict(env=env, hidden_sizes=16, n_rollout_threads=5, episode_length=20)
    return flags(**usual | dict(num_env_steps=1000, log_interval=2, eval_episodes=4) | options)


@pytest.fixture
def run(harl):
    harl("train", *tiny(self_play=True, pool_interval=3, checkpoint_interval=4), "--run_dir", "run")
    return harl.folder / "run"


def always(harl, name, choice):
    """A run whose first agent has learnt to make one choice, and whose second is scripted to."""
    payoff = [[int(row == choice)] * 3 for row in range(3)]
    options = dict(payoff=payoff, lr=0.05, scripted=json.dumps({"agent_1": [choice]}))
    harl("train", *tiny("matrix_game", **options), "--run_dir", name)


def test_kills_leave_the_same_weights_and_pool(harl):
    total = 6000 * KILLS
    pool = dict(self_play=True, pool_size=4, pool_interval=3, pool_sampling="prioritized")
    words = tiny(num_env_steps=total, checkpoint_interval=7, use_recurrent_policy=True, **pool)
    words += flags(opponents="random", eval_opponents="random", ppo_epoch=1, critic_epoch=1)
    run = train_alone_and_with_kills(harl, words, total, KILLS)
    assert results(run) == results(harl.folder / "alone")
    assert contents(run / "pool") == contents(harl.folder / "alone/pool")
    assert len(contents(run / "pool")) == 4 + 1


def test_the_log_and_the_folder_tell_of_the_pool(run):
    last = metrics(run)[-1]
    assert last["train/pool_size"] == 4
    assert 0 <= last["train/pool_win_rate"] + last["train/pool_draw_rate"] <= 1
    pool = read_json(run / "pool/pool.json")
    assert [member["step"] for member in pool["members"]] == [0, 300, 600, 900]
    assert pool["rating"] == pytest.approx(last["train/pool_rating"])


def test_every_kept_checkpoint_and_snapshot_plays(harl, run):
    def weights(source):
        name = f"frozen {len(list(harl.folder.iterdir()))}"
        frozen = json.dumps({"player_1": source})
        harl("train", *tiny(num_env_steps=100, frozen=frozen), "--run_dir", name)
        arrays = load_file(harl.folder / name / "models/actor_agent1.safetensors")
        return {key: array.tolist() for key, array in arrays.items()}

    for step in (300, 800):  # A snapshot, and a checkpoint.
        again = tiny(self_play=True, pool_interval=3, num_env_steps=step)
        harl("train", *again, "--run_dir", step)
        assert weights(f"run@{step}") == weights({"run": "run", "step": step}) == weights(str(step))
        past = harl.json("eval", f"run@{step}", "--sampled", "--json")
        assert past["weights"] == f"step {step}"
        assert past["figures"] == harl.json("eval", step, "--sampled", "--json")["figures"]
    harl("train", *tiny(self_play=True, lr=0), "--model_dir", "run@800", "--run_dir", "on")
    assert weights("on") == weights("800")
    assert harl.json("eval", checkpoints(run)[0], "--json")["weights"] == "step 400"
    assert harl.json("eval", "run@best", "--json")["weights"] == "best"
    assert harl.json("render", "run@3e2", "--out", "clip.gif", "--json")["frames"] > 0
    assert "those of 0, 300, 400, 600, 800, 900, 1000" in harl.refuses("eval", "run@500")
    assert "latest, best or a number of steps" in harl.refuses("eval", "run@first")
    assert "choose one" in harl.refuses("eval", "run@300", "--best")


def test_a_run_goes_on_without_the_runs_that_its_players_came_from(harl, run):
    words = tiny(opponents="run@pool", eval_opponents="run, random", hidden_sizes=8)
    harl("train", *words, "--run_dir", "first")
    figures = harl.json("eval", "first", "--json")["figures"]
    means = [figures[f"against/{name}/return"]["mean"] for name in ("run", "random")]
    assert figures["return"]["mean"] == pytest.approx(sum(means) / 2)
    seated = harl.json("eval", "first", "--scripted", '{"player_1": [6]}', "--json")["figures"]
    assert not any(name.startswith("against") for name in seated)
    shutil.copytree(harl.folder / "first", harl.folder / "second")
    harl("resume", "first", "--num_env_steps", 1500)
    shutil.rmtree(run)
    harl("resume", "second", "--num_env_steps", 1500)
    assert results(harl.folder / "first") == results(harl.folder / "second")
    assert metrics(harl.folder / "second")[-1]["train/pool_size"] == 4
    assert "eval_opponents" in harl.refuses("eval", "second")
    harl("eval", "second", "--eval_opponents", "[]")


def test_a_match_of_opponents_has_the_games_own_table(harl):
    for choice, name in enumerate(["rock", "paper", "scissors"]):
        always(harl, name, choice)
    game = ["rock", "paper", "scissors", "--agent_payoffs", HANDS, "--role", "opponents"]
    result = harl.json("match", *game, "--json")
    assert result["players"] == ["rock", "paper", "scissors"]
    assert result["return"]["mean"] == HANDS[0]
    assert result["return"]["by_seat"] == {"agent_0": HANDS[0], "agent_1": HANDS[0]}
    assert result["win_rate"]["mean"] == [[0, 0, 1], [1, 0, 0], [0, 1, 0]]
    assert result["ratings"] == pytest.approx([0, 0, 0], abs=1e-6)
    assert (
        " 2 paper       1.000 ±0.000    0.000 ±0.000   -1.000 ±0.000" in harl("match", *game).stdout
    )


def test_a_match_of_partners_averages_the_seats_and_has_intervals(harl):
    always(harl, "first", 0)
    always(harl, "second", 1)
    payoff = [[8, 1, 0], [3, 6, 0], [0, 0, 0]]
    words = ["first", "second", "--payoff", payoff, "--json"]
    result = harl.json("match", *words)
    assert (result["role"], result["self_play"], result["cross_play"]) == ("partners", 7, 2)
    assert result["return"]["mean"] == [[8, 2], [2, 6]]
    assert result["return"]["by_seat"] == {"agent_0": [[8, 1], [3, 6]], "agent_1": [[8, 3], [1, 6]]}
    low, high = harl.json("match", "random", *words, "--episodes", 2000)["return"]["ci95"][0][1]
    assert low < (8 + 1 + 8 + 3) / 6 < high < low + 0.4


def test_pages_have_heat_maps_and_clips_and_keep_names_as_text(harl, run):
    hostile = run.rename(harl.folder / "=<b>run")
    harl("match", hostile, "connect_four_search", "--episodes", 10, "--out", "match.html")
    page = (harl.folder / "match.html").read_text()
    assert "=&#60;b&#62;run" in page and "<b>run" not in page
    assert "background:rgba(0,114,178,0.50)" in page and "background:rgba(230,120,0,0.50)" in page
    assert page.count("<video") == 4
    assert "\n'=<b>run," in (harl.folder / "match_files/match-return.csv").read_text()

    harl("train", *tiny(self_play=True, seed=2), "--run_dir", "other")
    harl("report", ".", "--match", "--episodes", 4, "--formats", "svg", "--out", "all.html")
    assert len(read_json(harl.folder / "all_files/match-1.json")["players"]) == 2
    assert (harl.folder / "all.html").read_text().count("<video") == 4


def play(harl, typed, *words):
    process = harl.start("play", *words, stdin=subprocess.PIPE)
    out, err = process.communicate(typed, timeout=60)
    assert process.returncode == 0, err
    return out


def test_a_person_plays_by_numbers_or_names_and_may_mistype(harl, run):
    opponent = ["--scripted", '{"player_0": [0, 1]}', "--seat", "player_1"]
    out = play(harl, "9\n\n 6 \r\nColumn 6\n6\n6\n", "run", *opponent)
    assert "'9' is not one of those moves" in out
    assert "player_0: column 1" in out
    assert ". . . . . . O\n. . . . . . O\nX X . . . . O\nX X . . . . O" in out
    assert out.endswith("Returns: player_0 -1, you 1.\n")
    assert "game is over" not in play(harl, "q\n", "run") + play(harl, "", "run")


def test_a_person_sees_no_card_that_the_seat_hides(harl):
    harl("train", *tiny("hanabi", num_env_steps=100), "--run_dir", "hanabi")
    out = play(harl, "q\n", "hanabi")
    assert "You:      " + " ".join(["?? (RYGWB 12345)"] * 5) in out
    harl("train", *tiny("kuhn_poker", num_env_steps=100), "--run_dir", "kuhn")
    out = play(harl, "bet\n", "kuhn", "--scripted", '{"player_1": [1]}')
    before, after = out.split("Your move")
    assert "other's card" not in before and "other's card" in after


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (tiny(opponents="absent"), "'absent' is neither a run folder nor one of the scripts"),
        (tiny(opponents="[1]"), "must be a list of runs and scripts"),
        (tiny(partners="random"), "partners needs a team of several agents"),
        (tiny(self_play=True, partners="random"), "either partners or opponents"),
        (tiny(self_play=True, pool_size=1025), "pool_size"),
        (tiny(opponents=",".join(["random"] * 1025)), "over 1024 players"),
        (tiny(opponents="random", pool_sampling="latest"), "needs self_play"),
        (tiny("hanabi", eval_opponents="random"), "eval_opponents needs two sides"),
        (tiny("kuhn_poker", opponents="connect_four_search"), "plays only the env connect_four"),
        (tiny("overcooked", algo="mat", partners="random"), "cannot train with partners"),
        (tiny("hanabi", self_play=True), "one team with one reward"),
        (tiny("smax", opponents="random"), "one team with one reward"),
        (tiny("gym", self_play=True), "has one agent"),
    ],
)
def test_a_bad_pool_is_refused_before_anything_is_written(harl, words, message):
    assert message in harl.refuses("train", *words)
    assert list(harl.folder.iterdir()) == []


def test_bad_matches_and_games_are_refused(harl, run):
    harl("train", *tiny("matrix_game"), "--run_dir", "other")
    assert "needs a run among its players" in harl.refuses("match", "random")
    assert "'other' cannot play connect_four" in harl.refuses("match", "run", "other")
    assert "has no snapshots" in harl.refuses("match", "other@pool")
    assert "up to 64 players" in harl.refuses("match", *["run"] * 65)
    assert "takes no scripted" in harl.refuses("match", "run", "--scripted", "{}")
    assert "plays alone" in harl.refuses("match", "run", "--role", "partners")
    assert "must end in .html" in harl.refuses("match", "run", "--out", "x.txt")
    assert "only a game of turns" in harl.refuses("play", "other")
    assert "unknown seat" in harl.refuses("play", "run", "--seat", 2)
