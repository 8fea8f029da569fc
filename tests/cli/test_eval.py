import shutil

import pytest
from runs import contents, metrics, read_json, small


def test_eval_reports_team_agents_and_intervals(harl):
    harl("train", *small(), "--run_dir", "run")
    before = contents(harl.folder)
    report = harl.json("eval", "run", "--json", "--episodes", 25)
    assert report["episodes"] == 25
    reach = 2.0639 * report["return_std"] / 5  # Student's t, for 24 degrees of freedom.
    mean = report["return_mean"]
    assert report["return_ci95"] == pytest.approx([mean - reach, mean + reach], rel=1e-4)
    assert mean == pytest.approx(
        sum(report["figures"][f"agent/agent_{i}/return"]["mean"] for i in range(3))
    )
    assert f"{mean:.3f}" in harl("eval", "run", "--episodes", 25).stdout

    for other in (["--sampled"], ["--seed", 2], ["--local_ratio", 0]):
        assert harl.json("eval", "run", "--json", "--episodes", 25, *other)["return_mean"] != mean
    longer = harl.json("eval", "run", "--json", "--episodes", 1, "--max_cycles", 40)
    assert longer["figures"]["episode_length"] == {"mean": 40, "std": 0, "ci95": None}
    assert "base.feature_norm.weight is stored as F32 [18]" in harl.refuses("eval", "run", "--N", 4)
    assert contents(harl.folder) == before


def test_a_run_can_score_itself_by_sampling(harl):
    greedy = harl.json("train", *small(), "--run_dir", "greedy")
    sampled = harl.json("train", *small(eval_actions="sampled"), "--run_dir", "sampled")
    assert (greedy["eval_actions"], sampled["eval_actions"]) == ("greedy", "sampled")
    assert sampled["weights_sha256"] == greedy["weights_sha256"]
    logs = metrics(harl.folder / "greedy"), metrics(harl.folder / "sampled")
    for first, second in zip(*logs, strict=True):
        assert "eval/return" not in first or first["eval/return"] != second["eval/return"]

    def score(*words):
        return harl.json("eval", *words, "--json", "--episodes", 20)["return_mean"]

    assert score("sampled") == score("greedy", "--sampled") != score("greedy")
    assert score("sampled", "--eval_actions", "greedy") == score("greedy")


def test_eval_prints_the_environments_statistics(harl):
    harl("train", "--env", "smax", "--map_name", "3m", "--num_env_steps", 4000, "--run_dir", "run")
    assert 0 <= harl.json("eval", "run", "--json")["figures"]["win_rate"]["mean"] <= 1


def test_the_best_weights_are_those_of_the_best_evaluation(harl):
    harl("train", *small(eval_interval=1), "--run_dir", "run")
    rows = [row.split(",") for row in (harl.folder / "run/progress.txt").read_text().split()]
    steps = max(rows, key=lambda row: float(row[1]))[0]
    harl("train", *small(num_env_steps=steps, use_eval=False), "--run_dir", "short")
    assert contents(harl.folder / "run/models/best") == contents(harl.folder / "short/models")
    best = harl.json("eval", "run", "--best", "--json")
    assert best["return_mean"] == harl.json("eval", "short", "--json")["return_mean"]
    assert "no best weights" in harl.refuses("eval", "short", "--best")


def test_eval_takes_its_preprocessing_from_the_run(harl):
    words = [
        "--env",
        "gym",
        "--algo",
        "ppo",
        "--use_obs_normalization",
        1,
        "--num_env_steps",
        12000,
    ]
    trained = harl.json("train", *words, "--eval_episodes", 500, "--run_dir", "run")["eval_return"]
    report = harl.json("eval", "run", "--json", "--episodes", 500)
    assert trained > 50
    assert abs(report["return_mean"] - trained) <= 4 * report["return_std"] * (2 / 500) ** 0.5


def test_model_dir_takes_our_weights_whole(harl):
    harl("train", *small(use_recurrent_policy=1), "--run_dir", "first")
    frozen = small(use_recurrent_policy=1, lr=0, critic_lr=0, seed=5, model_dir="first/models")
    harl("train", *frozen, "--run_dir", "second")
    for name in ("actor_agent1.safetensors", "critic_agent.safetensors"):
        assert (
            contents(harl.folder / "second/models")[name]
            == contents(harl.folder / "first/models")[name]
        )
    assert "no place for actor_agent0.rnn" in harl.refuses("train", *small(model_dir="first"))
    shared = small(use_recurrent_policy=1, share_param=1, model_dir="first")
    assert "differs between agents that share" in harl.refuses("train", *shared)

    shutil.rmtree(harl.folder / "first")
    harl("eval", "second")
    harl("resume", "second", "--num_env_steps", 1300)


def test_model_dir_goes_from_a_scripted_opponent_to_one_that_learns(harl):
    tag = small(scenario="simple_tag_v4")
    harl("train", *tag, "--scripted", '{"agents": "random"}', "--run_dir", "first")
    lines = harl("train", *tag, "--model_dir", "first").stderr.splitlines()
    fresh = [line.split("has no ")[1].split(",")[0] for line in lines if "afresh" in line]
    assert fresh == ["actor_agent3", "critic_agent3", "value_normalizer3"]


def test_harls_run_folder_evaluates_and_trains_on(harl, root):
    theirs = root / "tests/data/harl_run"
    report = harl.json("eval", theirs, "--json", "--episodes", 1000)
    assert report["return_mean"] == pytest.approx(-84, abs=1.6)
    words = ["--model_dir", theirs / "models", "--num_env_steps", 4000, "--eval_episodes", 300]
    assert harl.json("train", theirs / "config.json", *words)["eval_return"] > -90
    assert "--model_dir" in harl.refuses("resume", theirs)


def test_harls_weights_for_unlike_agents_run_padded(harl, root):
    theirs = root / "tests/data/harl_run_padded"
    expected = read_json(root / "tests/data/harl_run_padded.expected.json")
    report = harl.json("eval", theirs, "--json", "--episodes", expected["episodes"])
    error = expected["std"] * (2 / expected["episodes"]) ** 0.5
    assert report["return_mean"] == pytest.approx(expected["mean"], abs=3 * error)


def test_a_damaged_weights_file_is_named(harl, root):
    run = shutil.copytree(root / "tests/data/harl_run", harl.folder / "run")
    file = run / "models/actor_agent1.pt"
    file.write_bytes(file.read_bytes()[:5000])
    assert "actor_agent1.pt': it is cut short" in harl.refuses("eval", run)
    file.unlink()
    assert "actor_agent1.base.feature_norm.weight is missing" in harl.refuses("eval", run)
