"""What happens at the limits of memory, of a file's size and of a config's."""

import json
import os
import re
import resource
from pathlib import Path

import pytest
from runs import flags, small


def limited(kind, most):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, most))}


THREE_GB = limited(resource.RLIMIT_AS, 3 << 30)


def refusal(harl, *words):
    (line,) = harl(*words, status=2, **THREE_GB).stderr.splitlines()
    assert not list(harl.folder.iterdir())
    return line


def gigabytes(message):
    return float(re.search(r"needs (?:at least|about) ([\d.]+) GB", message).group(1))


def test_the_memory_of_all_the_networks_is_added_up(harl):
    wide = flags(N=30, hidden_sizes="2048,2048")
    message = refusal(harl, "train", *wide)
    assert "under `ulimit -v`; lower hidden_sizes, or set share_param" in message
    # 30 actors on 180 numbers and a critic on 5400, eight times each, and the rollout twice.
    weights = 30 * (180 + 2048) * 2048 + (5400 + 2048) * 2048
    assert gigabytes(message) == pytest.approx((32 * weights + 16 * 5400 * 4020) / 1e9, rel=0.01)

    scripted = json.dumps({f"agent_{index}": "random" for index in range(1, 30)})
    fewer = flags(N=30, hidden_sizes="1024,8192", initialization_method="xavier_uniform_")
    assert "share_param" in refusal(harl, "train", *fewer)
    harl("train", *fewer, "--scripted", scripted, "--dry_run", **THREE_GB)


def test_actors_that_cannot_fit_are_refused_before_they_are_made(harl, root):
    message = refusal(harl, "eval", root / "policies/spread", "--hidden_sizes", "16384,16384")
    assert "the weights of its actors" in message


def test_a_recording_that_cannot_fit_is_refused_at_its_start(harl, root):
    record = ["eval", root / "policies/spread", "--record", "steps"]
    message = refusal(harl, *record, "--episodes", 1_000_000)
    assert "lower --episodes, or leave out --record" in message
    harl(*record, "--episodes", 200, **THREE_GB)
    each = (harl.folder / "steps").stat().st_size / 200
    assert gigabytes(message) == pytest.approx(2 * each * 1e6 / 1e9, rel=0.15)


def test_memory_that_runs_out_later_gets_the_commands_advice(harl):
    """The check does not count activations, of which one layer has 3.3 GB here."""
    sizes = flags(algo="pg", scenario="simple_v3", hidden_sizes="16384,1", n_rollout_threads=1)
    sizes += flags(use_naive_recurrent_policy=True, episode_length=50_000, num_env_steps=50_000)
    result = harl("train", *sizes, status=1, **THREE_GB)
    assert "error: out of memory; lower n_rollout_threads, episode_length or hid" in result.stderr


@pytest.fixture
def run(harl):
    harl("train", *small(num_env_steps=200, hidden_sizes=64), "--run_dir", "run")
    return "run"


@pytest.mark.parametrize(
    ("words", "leftover"),
    [
        ("export run --out out", "out/onnx/actor_agent0.onnx.partial"),
        ("report run --out out.html", "out_files/contents.json.partial"),
        ("eval run --record out", "out.partial"),
    ],
)
def test_a_failed_or_killed_write_blocks_no_retry(harl, run, words, leftover):
    result = harl(*words.split(), status=1, **limited(resource.RLIMIT_FSIZE, 4096))
    assert re.search("error: cannot write '.*': File too large", result.stderr)
    assert not list(harl.folder.rglob("*.partial"))

    (harl.folder / leftover).parent.mkdir(parents=True, exist_ok=True)
    (harl.folder / leftover).write_text("half")
    harl(*words.split())
    assert not list(harl.folder.rglob("*.partial"))


def test_a_config_past_a_limit_is_refused(harl):
    many = {f"k{index}": 0 for index in range(250_000)}
    for config, message in (
        (many, "over the limit of 10000 keys"),
        ({"teams": {"team": many}}, "over the limit of 10000 keys"),
        ({"teams": {name: {} for name in many}}, "over the limit of 2000 teams"),
    ):
        (harl.folder / "many.json").write_text(json.dumps(config))
        assert message in harl.refuses("train", "many.json")
    for link in range(3000):
        (harl.folder / f"{link}.json").write_text(json.dumps({"extends": f"{link + 1}.json"}))
    assert "over the limit of 100 files" in harl.refuses("train", "0.json")


@pytest.mark.parametrize(
    ("variables", "reason"),
    [({}, "threw: table.csv is missing"), ({"THROW_A_NUMBER": "1"}, "no std::exception")],
)
def test_an_exception_in_a_plugins_static_initialiser_is_named(harl, variables, reason):
    plugin = Path(harl.path).parents[1] / "tests/plugins/throwing.so"
    result = harl("list", "--plugin", plugin, status=2, env=os.environ | variables)
    (line,) = result.stderr.splitlines()
    assert "throwing.so' cannot be loaded: one of its static initialisers" in line
    assert reason in line


def test_a_config_that_would_be_saved_over_the_limit_is_refused(harl):
    game = {"main_args": {"env": "matrix_game"}, "env_args": {"payoff": [[0] * 700] * 700}}
    (harl.folder / "large.json").write_text(json.dumps(game))
    assert "over the limit of 4 MB" in harl.refuses("train", "large.json", "--run_dir", "run")
    assert not (harl.folder / "run").exists()
