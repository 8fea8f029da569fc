"""What release 0.1 offered and stored goes on working. README.md says why nothing here changes."""

import csv
import hashlib
import json
import math
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from conftest import Program
from installs import caching_compiles
from stored import (
    EPISODES,
    EVALUATIONS,
    HERE,
    PLUGINS,
    RESUMED_STEPS,
    RUNS,
    STORED_STEPS,
    replace_in_configs,
    weights,
)

#: Relative to a value, or absolute for one below 1. README.md has the measurements behind it.
TOLERANCE = 1e-4


def flags(**options):
    return [word for key, value in options.items() for word in (f"--{key}", str(value))]


def read_json(path):
    return json.loads(path.read_text())


def logged(run, key):
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [line[key] for line in lines if key in line]


def tiny(**options):
    """Two updates of 40 steps."""
    usual = dict(hidden_sizes=8, n_rollout_threads=2, episode_length=20, num_env_steps=80)
    return flags(**usual | dict(log_interval=1, eval_interval=1, eval_episodes=2) | options)


def frozen_files():
    files = (path for path in HERE.rglob("*") if path.is_file())
    names = {str(path.relative_to(HERE)) for path in files if "__pycache__" not in path.parts}
    return names - {"SHA256SUMS", "README.md"}


def test_no_frozen_file_has_been_edited():
    lines = (HERE / "SHA256SUMS").read_text().splitlines()
    listed = {name: digest for digest, name in (line.split("  ", 1) for line in lines)}
    found = {n: hashlib.sha256((HERE / n).read_bytes()).hexdigest() for n in frozen_files()}
    changed = sorted(name for name in listed | found if listed.get(name) != found.get(name))
    assert not changed, (
        "The files in tests/released may not be edited, added to or removed: they stand for users' "
        f"code and runs. Restore them, and change harl so that they pass. Changed: {changed}"
    )


# Plugins and programs.


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Gives a copy of a project, outside the tree, that `harl build` has built once."""
    base = tmp_path_factory.mktemp("released")
    builds = {}

    def build(project):
        folder = base / project
        if project not in builds:
            shutil.copytree(HERE / project, folder)
            words = [Program.path, "build", folder]
            options = dict(capture_output=True, text=True, timeout=3000)
            builds[project] = subprocess.run(words, env=caching_compiles(base), **options)
        assert builds[project].returncode == 0, builds[project].stderr[-6000:]
        return folder

    return build


def trains_resumes_and_evaluates(harl, plugin, **options):
    """Returns a run of four updates, which one that was resumed after two has to equal."""
    whole = harl("train", *plugin, *tiny(**options, num_env_steps=160, run_dir="whole"))
    assert "warning" not in whole.stderr
    half = harl.json("train", *plugin, *tiny(**options, run_dir="halves"))
    resumed = harl.json("resume", "halves", *plugin, "--num_env_steps", 160)
    assert half["weights_sha256"] != resumed["weights_sha256"]
    assert resumed["weights_sha256"] == json.loads(whole.stdout)["weights_sha256"]
    result = harl.json("eval", "halves", *plugin, "--json", "--episodes", 2)
    assert math.isfinite(result["return_mean"])
    return harl.folder / "halves"


EXAMPLES = {
    "attention_critic": dict(critic_network="attention"),
    "curiosity": dict(callbacks="curiosity", continuous_actions=False),
    "dual_clip": dict(algo="dual_clip", dual_clip=2),
    "grid": dict(env="grid", n_agents=2, action_masks=True),
    "scripted_agent": dict(continuous_actions=False, scripted='{"agent_0": "own_landmark"}'),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_plugin_works(harl, built, name):
    plugin = ["--plugin", built("examples") / f"build/{name}.so"]
    trains_resumes_and_evaluates(harl, plugin, **EXAMPLES[name])


def test_the_examples_config_trains(harl, built):
    folder = built("examples")
    plugins = [f"--plugin={folder}/build/{name}.so" for name in ("grid", "curiosity")]
    harl("train", folder / "sparse_grid.json", *plugins, *tiny(callbacks="curiosity", run_dir="a"))
    assert min(logged(harl.folder / "a", "curiosity/prediction_error")) > 0


def test_the_example_program_works(harl, built):
    words = [built("examples") / "build/train_program", harl.folder / "run"]
    printed = subprocess.run(words, capture_output=True, text=True, timeout=600)
    summary = read_json(harl.folder / "run/summary.json")
    assert printed.stdout == f"mean return {summary['eval_return']}\n", printed.stderr


@pytest.mark.parametrize(("name", "least"), [("my_agent", 100), ("my_env", 0.8)])
def test_a_new_project_does_what_its_readme_says(built, name, least):
    harl = Program(built(f"new/{name}"))
    commands = re.findall(r"^    harl (.*)", (harl.folder / "README.md").read_text(), re.M)
    assert commands[0] == "build"
    for command in commands[1:]:
        assert "warning" not in harl(*shlex.split(command)).stderr
    assert read_json(harl.folder / "results/first/summary.json")["best_eval_return"] >= least


@pytest.fixture
def interface(built):
    return ["--plugin", built("interface") / "build/interface.so"]


ECHO = dict(env="echo")
DRIFT = dict(env="gym", scenario="Drift-v0")
BACKENDS = pytest.mark.parametrize("backend", ["auto", "torch"])


@pytest.mark.parametrize("task", [ECHO, DRIFT], ids=["echo", "drift"])
def test_a_plugins_environment_passes_the_checks(harl, interface, task):
    harl("check-env", *interface, *flags(**task))


@BACKENDS
def test_an_actors_hooks_are_called(harl, interface, backend):
    options = dict(algo="probing", ppo_epoch=3, actor_num_mini_batch=2, backend=backend)
    run = trains_resumes_and_evaluates(harl, interface, **ECHO, **options)
    for agent in ("left", "right"):
        assert logged(run, f"actor/{agent}/own_sampled") == [40] * 4
        assert logged(run, f"actor/{agent}/own_iteration") == [1, 2, 3, 4]
        assert logged(run, f"actor/{agent}/own_fraction") == [0, 0.5, 0.5, 0.75]
        assert logged(run, f"actor/{agent}/own_minibatches") == [6, 12, 18, 24]


@BACKENDS
@pytest.mark.parametrize("task", [ECHO, DRIFT], ids=["echo", "drift"])
def test_a_callback_reaches_the_run(harl, interface, task, backend):
    options = tiny(**task, algo="probing", callbacks="inspect", backend=backend, run_dir="run")
    harl("train", *interface, *options)
    run = harl.folder / "run"
    agent = "left" if task is ECHO else "agent_0"
    assert logged(run, "inspect/seen_loss") == logged(run, f"actor/{agent}/policy_loss")
    keys = ("steps", "updates", "total_updates", "env_steps")
    assert [logged(run, f"inspect/{key}") for key in keys] == [[40, 40], [1, 2], [2, 2], [40, 80]]


@BACKENDS
def test_an_actor_takes_trust_region_steps_itself(harl, interface, backend):
    run = trains_resumes_and_evaluates(harl, interface, **DRIFT, algo="trusting", backend=backend)
    # The step is sized by the KL's second-order term, which is nearly all of so small a KL.
    assert logged(run, "actor/agent_0/step_kl_share") == pytest.approx([1] * 4, abs=0.1)
    assert min(logged(run, "actor/agent_0/step_gain")) > 0


@BACKENDS
def test_an_actor_has_its_own_loss_and_optimiser(harl, interface, backend):
    run = trains_resumes_and_evaluates(harl, interface, **DRIFT, algo="pulling", backend=backend)
    distances = logged(run, "actor/agent_0/distance")
    assert distances[-1] < 0.8 * distances[0]


def test_a_script_and_a_network_with_memory_work_with_a_built_in_actor(harl, interface):
    options = dict(algo="borrowed", actor_network="trace", scripted='{"right": "parrot"}')
    run = trains_resumes_and_evaluates(harl, interface, **ECHO, **options)
    assert logged(run, "eval/agent/right/return") == [6] * 4


@pytest.mark.parametrize(
    ("options", "skips"),
    [(dict(algo="noisy"), "loss_skips"), (dict(callbacks="noise"), "noise_skips")],
    ids=["loss", "callback"],
)
def test_torch_rand_repeats(harl, interface, options, skips):
    def train(**more):
        options_and_more = tiny(**ECHO, **options, **more, num_env_steps=160)
        return harl.json("train", *interface, *options_and_more)["weights_sha256"]

    run = trains_resumes_and_evaluates(harl, interface, **ECHO, **options)
    first = read_json(run / "summary.json")["weights_sha256"]
    assert train(torch_threads=1, run_dir="one thread") == first
    assert train(**{skips: 1}, run_dir="other draws") != first


def test_draws_differ_between_updates_and_seeds_and_a_callback_stops_the_run(harl, interface):
    draws = []
    for seed in (1, 2):
        options = dict(algo="noisy", callbacks="noise", stop_after=3, num_env_steps=400, seed=seed)
        summary = harl.json("train", *interface, *tiny(**DRIFT, **options, run_dir=seed))
        assert (summary["status"], summary["env_steps"]) == ("finished", 120)
        run = harl.folder / str(seed)
        norms = logged(run, "actor/agent_0/actor_grad_norm")
        assert logged(run, "actor/agent_0/twice_norm") == pytest.approx([2 * n for n in norms])
        draws += logged(run, "noise/draw")
    assert len(set(draws)) == 6


# Stored runs.


@pytest.fixture
def runs(harl):
    """A copy of the stored runs, in the program's folder."""
    shutil.copytree(HERE / "runs", harl.folder, dirs_exist_ok=True)
    # The release stores a frozen agent's source as an absolute path, and resumes only with one.
    # The run has a copy of the weights, so nothing needs to be there.
    replace_in_configs(harl.folder / "frozen", "../mlp", str(harl.folder.resolve() / "gone"))
    return harl.folder


def plugins_of(name, built):
    return [f"--plugin={built('examples')}/build/{p}.so" for p in PLUGINS if name == "plugins"]


def assert_close(found, expected, where=""):
    """A later release may add keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_close(found[key], value, f"{where}/{key}")
    else:
        assert found == pytest.approx(expected, rel=TOLERANCE, abs=TOLERANCE), where


def distance(found, expected):
    """The largest difference of two sets of weights, in the terms of TOLERANCE."""
    assert {k: v.shape for k, v in found.items()} == {k: v.shape for k, v in expected.items()}
    return np.max([np.max(abs(found[k] - v) / np.maximum(abs(v), 1)) for k, v in expected.items()])


def test_no_stored_file_has_an_absolute_path():
    for name in frozen_files():
        if name.startswith(("runs/", "expected/")):
            assert not re.search(rb"[\"' =]/\w{3,}/\w", (HERE / name).read_bytes()), name


@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_evaluates_as_it_did(harl, runs, built, name):
    expected = read_json(HERE / "expected" / name / "evaluations.json")
    for kind, words in EVALUATIONS.items():
        words = [*words, *plugins_of(name, built), "--json", "--episodes", EPISODES]
        assert_close(harl.json("eval", RUNS[name], *words), expected[kind], kind)


@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_resumes_as_it_did(harl, runs, built, name):
    run = runs / RUNS[name]
    log = (run / "metrics.jsonl").read_text()
    expected = weights(HERE / "expected" / name)
    assert distance(weights(run / "models"), expected) > 20 * TOLERANCE

    result = harl("resume", run, *plugins_of(name, built), "--num_env_steps", RESUMED_STEPS)
    assert "damaged" not in result.stderr
    summary = json.loads(result.stdout)
    assert (summary["status"], summary["env_steps"]) == ("finished", RESUMED_STEPS)
    assert distance(weights(run / "models"), expected) < TOLERANCE
    assert (run / "metrics.jsonl").read_text().startswith(log)
    assert sorted(set(logged(run, "env_steps"))) == [40, STORED_STEPS, 120, RESUMED_STEPS]


def test_a_stored_run_finds_its_plugins_by_their_relative_paths(harl, built):
    run = shutil.copytree(HERE / "runs/plugins", harl.folder / "runs/plugins")
    (harl.folder / "examples").symlink_to(built("examples"))
    result = harl.json("eval", run, "--trust_code", "true", "--json", "--episodes", EPISODES)
    assert_close(result, read_json(HERE / "expected/plugins/evaluations.json")["greedy"])


def test_a_stored_run_starts_and_joins_new_ones(harl, runs):
    options = flags(lr=0, critic_lr=0, model_dir="mlp", run_dir="started")
    harl("train", "mlp/config.json", *options)
    harl("train", *tiny(frozen='{"agent_1": "mlp"}', run_dir="joined"))
    stored = load_actor(runs / "mlp")
    assert distance(load_actor(runs / "started"), stored) == 0
    assert distance(load_actor(runs / "joined"), stored) == 0


def load_actor(run):
    return {k: v for k, v in weights(run / "models").items() if k.startswith("actor_agent1.")}


def test_the_stored_sweep_is_complete_and_goes_on(harl, runs):
    def ranking():
        keys = ("rank", "setting", "status", "env_steps", "score")
        return [
            [row[key] for key in keys] for row in read_json(runs / "sweep/ranking.json")["ranking"]
        ]

    before = ranking()
    assert [row[2] for row in before] == ["finished", "stopped"]
    (runs / "sweep/ranking.json").unlink()
    harl("sweep", "sweep.json", "--out", "sweep")
    assert ranking() == before

    sweep = read_json(runs / "sweep.json")
    del sweep["halving"]
    (runs / "sweep.json").write_text(json.dumps(sweep | {"seeds": 2}))
    harl("sweep", "sweep.json", "--out", "sweep")
    assert [row[2:4] for row in ranking()] == [["finished", RESUMED_STEPS]] * 2
    assert len(list(runs.glob("sweep/runs/*/*/*/seed-*/summary.json"))) == 4
    stopped = weights(runs / RUNS["sweep"] / "models")
    assert distance(stopped, weights(HERE / "expected/sweep")) < TOLERANCE


def test_a_report_has_every_stored_run(harl, runs, built):
    options = [*plugins_of("plugins", built), "--include_unfinished", "--episodes", EPISODES]
    harl("report", *RUNS, *options, "--out", "report.html")
    with (runs / "report_files/runs.csv").open(newline="") as file:
        scores = {row["folder"]: float(row["score"]) for row in csv.DictReader(file)}
    assert len(scores) == len(RUNS) + 1
    for name, folder in RUNS.items():
        expected = read_json(HERE / "expected" / name / "evaluations.json")
        assert_close(scores[folder], expected["greedy"]["return_mean"], name)
