"""Frozen agents, and agents with options of their own."""

import json
import shutil

from runs import read_json, results, small


def actor(run, index):
    return (run / f"models/actor_agent{index}.safetensors").read_bytes()


def test_a_frozen_agent_keeps_its_network_and_outlives_its_source(harl):
    source, run, whole = (harl.folder / name for name in ("source", "run", "whole"))
    own = {"agent_0": {"hidden_sizes": [7, 6], "use_recurrent_policy": True}}
    options = small(use_obs_normalization=True, agent_options=json.dumps(own))
    harl("train", *options, "--run_dir", source)
    frozen = json.dumps({"agent_1": "source", "agent_2": {"run": "source", "agent": "agent_0"}})
    harl("train", *small(frozen=frozen, hidden_sizes=9), "--run_dir", whole)
    stopped = harl(
        "train", *small(frozen=frozen, hidden_sizes=9, num_env_steps=1000), "--run_dir", run
    )
    assert "no effect" not in stopped.stderr
    assert [actor(run, 1), actor(run, 2)] == [actor(source, 1), actor(source, 0)]

    again = harl.json("train", whole / "config.json")
    assert again["weights_sha256"] == read_json(whole / "summary.json")["weights_sha256"]
    score = harl.json("eval", whole, "--json")
    shutil.rmtree(source)
    harl("resume", run, "--num_env_steps", 1200)
    assert results(run)["models"] == results(whole)["models"]
    assert harl.json("eval", run, "--json") == score
    assert not [tag for tag in results(run)["events"] if tag.startswith("actor/agent_1")]


def test_cross_play_takes_agents_from_another_run(harl):
    harl("train", *small(seed=1), "--run_dir", "first")
    harl("train", *small(seed=2, hidden_sizes=11), "--run_dir", "second")

    def score(run, frozen):
        words = ["--seed", 5, "--json", "--frozen", json.dumps(frozen)]
        return harl.json("eval", run, *words)["return_mean"]

    assert score("first", {"team": "second"}) == score("second", {}) != score("first", {})
    mixed = score("first", {"agent_0": "second"})
    assert mixed == score("second", {"agent_[12]": "first"})
    assert mixed not in (score("first", {}), score("second", {}))


def test_overriding_one_agent_leaves_the_others_as_saved(harl):
    harl("train", *small(activation_func="tanh"), "--run_dir", "tanh")
    options = small(frozen='{"agent_0": "tanh"}', agent_options='{"agent_1": {"hidden_sizes": 5}}')
    harl("train", *options, "--run_dir", "run")
    saved = harl.json("eval", "run", "--json")
    assert harl.json("eval", "run", "--json", "--frozen", '{"agent_2": "run"}') == saved
    assert harl.json("eval", "run", "--json", "--agent_options", '{"agent_2": {}}') == saved
    thawed = harl.json("train", "run/config.json", "--frozen", '{"agent_0": null}', "--dry_run")
    assert "frozen" not in thawed


def test_an_unfinished_source_gets_a_warning(harl):
    harl("train", *small(scripted='{"agent_2": "random"}'), "--run_dir", "source")
    (harl.folder / "source/summary.json").write_text('{"status": "failed"}')
    assert "has failed" in harl("train", *small(frozen='{"agent_0": "source"}'), "--dry_run").stderr
    assert "was scripted" in harl.refuses("train", *small(frozen='{"agent_2": "source"}'))


def test_a_team_is_frozen_as_an_opponent(harl):
    tag = dict(scenario="simple_tag_v4")
    harl("train", *small(**tag), "--run_dir", "first")
    frozen = json.dumps({"adversary_*": {"run": "first", "best": True}})
    summary = harl.json("train", *small(**tag, frozen=frozen, seed=2), "--run_dir", "second")
    assert summary["return_is"] == "that of agent_0"
    best = harl.folder / "first/models/best/actor_agent0.safetensors"
    assert actor(harl.folder / "second", 0) == best.read_bytes()


def test_a_run_of_harl_can_be_frozen(harl, root):
    frozen = json.dumps({"team": str(root / "tests/data/harl_run")})
    harl("train", *small(), "--run_dir", "ours")
    assert harl.json("eval", "ours", "--frozen", frozen, "--json")["return_mean"] > -90


def test_agent_options_are_saved_and_unused_ones_named(harl):
    own = json.dumps({"agent_1": {"algo": "hatrpo", "gamma": 0.5}})
    first = harl("train", *small(agent_options=own, kl_threshold=0.002), "--run_dir", "run")
    assert "agent_options.agent_1: gamma has no effect" in first.stderr
    assert "kl_threshold" not in first.stderr
    saved = read_json(harl.folder / "run/config.json")["agent_options"]["agent_1"]
    assert (saved["algo"], saved["algo_args"]["algo"]["kl_threshold"]) == ("hatrpo", 0.002)
    again = harl.json("train", "run/config.json")
    assert again["weights_sha256"] == json.loads(first.stdout)["weights_sha256"]


def test_faults_are_named(harl):
    harl("train", *small(scenario="simple_reference_v2"), "--run_dir", "other")
    for key, value, words in [
        ("frozen", {"agent_9": "other"}, "'agent_9' matches no agent"),
        ("frozen", {"agent_0": "missing"}, "missing"),
        ("frozen", {"agent_0": "other"}, "cannot freeze agent_0"),
        ("frozen", {"agent_0": {"run": "other", "bets": True}}, "unknown key 'bets'"),
        ("frozen", {"agent_0": 3}, "must give a run folder"),
        ("frozen", ["other"], "must be an object"),
        ("agent_options", {"agent_0": {"seed": 3}}, "not to an agent"),
        ("agent_options", {"agent_0": {"lrr": 3}}, "unknown key 'lrr'"),
        ("agent_options", {"agent_0": "hatrpo"}, "must be an object"),
    ]:
        assert words in harl.refuses("train", *small(**{key: json.dumps(value)}))
