import resource
import signal

import numpy as np
import onnx
import pytest
import torch
from exports import THERMOSTAT, export, play, python_game, record
from runs import contents, flags, small
from safetensors.numpy import load_file

DISCRETE = dict(continuous_actions=False)
GRU = dict(use_recurrent_policy=True)
EXTRAS = dict(use_obs_normalization=True, use_agent_id=True, use_previous_action=True)
CASES = {
    "discrete": DISCRETE,
    "box": dict(activation_func="tanh"),
    "gru": DISCRETE | GRU | dict(activation_func="sigmoid"),
    "box, two gru layers, extras": GRU | EXTRAS | dict(recurrent_n=2, activation_func="selu"),
    "masks, shared": GRU | EXTRAS | dict(env="smax", map_name="3m", algo="mappo"),
    "padded": DISCRETE | dict(scenario="simple_speaker_listener_v3", pad_agents=True),
    "no input norm": dict(use_feature_normalization=False, activation_func="leaky_relu"),
    "hardswish": dict(activation_func="hardswish", initialization_method="kaiming_normal_"),
    "identity": DISCRETE | dict(activation_func="identity"),
    "scaled box, extras": THERMOSTAT | EXTRAS | dict(kwargs='{"low": 16, "unit": 2}'),
    "every space": python_game("Arena") | dict(cnn_kernels="[2,1]", cnn_strides="[2,1]"),
    "every space, gru, extras": python_game("Arena") | GRU | EXTRAS,
    "two lstm layers": EXTRAS | dict(recurrent_cell="lstm", recurrent_n=2),
    "deep sets": dict(scenario="simple_tag_v4", radius=1.5, actor_network="deep_sets"),
    "attention": GRU | dict(env="smax", map_name="3m", actor_network="attention", n_head=4),
    "graph": dict(scenario="simple_tag_v4", radius=1.5, actor_network="graph", graph_radius=1),
    "mat_dec": dict(algo="mat_dec", n_embd=16),
    "beta": THERMOSTAT | EXTRAS | dict(kwargs='{"low": 16, "unit": 2}', box_distribution="beta"),
    "squashed sde, noisy": dict(box_distribution="squashed", use_sde=True, use_noisy_layers=True),
}


@pytest.mark.parametrize("options", CASES.values(), ids=CASES)
def test_onnx_runtime_acts_as_eval_does_over_whole_episodes(harl, options):
    manifest, steps = export(harl, **options), record(harl)
    varied = False
    for agent in manifest["agents"]:
        expected = steps[f"{agent['name']}/action"]
        actions = play(harl.folder / "out", agent, steps)["action"]
        assert actions.dtype == expected.dtype
        np.testing.assert_allclose(actions, expected, rtol=0, atol=1e-4, strict=True)
        varied |= len(np.unique(expected, axis=0)) > 2
    assert varied


@pytest.mark.parametrize(
    "options",
    [
        dict(
            env="smax",
            map_name="3m",
            algo="mat",
            n_embd=16,
            n_head=2,
            n_block=2,
            use_obs_normalization=True,
        ),
        dict(algo="mat", n_embd=12),
        python_game("Workshop") | dict(algo="mat", n_embd=12, box_distribution="beta"),
        python_game("Workshop") | dict(actor_network="attention", n_embd=8, use_sde=True),
    ],
    ids=["masks and deaths", "box", "dict", "dict, each alone"],
)
def test_a_team_in_one_file_and_a_dicts_parts_act_as_eval_does(harl, options):
    manifest, steps = export(harl, **options), record(harl)
    is_team = options.get("algo") == "mat"
    assert (len({agent["onnx"] for agent in manifest["agents"]}) == 1) == is_team
    compared = set()
    for agent in manifest["agents"]:
        for port, actions in play(harl.folder / "out", agent, steps).items():
            name = port if is_team else f"{agent['name']}/{port}"
            if "/action" in name:
                np.testing.assert_allclose(actions, steps[name], rtol=0, atol=1e-4, strict=True)
                compared.add(name)
    assert compared == {name for name in steps if "/action" in name}
    assert not manifest["harl"]["written"]


def test_an_observation_of_images_alone(harl):
    (harl.folder / "camera.py").write_text(
        "import numpy as np\n"
        "from gymnasium import spaces\n"
        "class Camera:\n"
        "    image = spaces.Box(0, 255, (5, 6, 2), np.uint8)\n"
        "    halved = spaces.Box(0, 255, (13, 12, 2), np.uint8)\n"
        "    observation_space = spaces.Dict(left=image, right=spaces.Dict(deep=halved))\n"
        "    action_space = spaces.Box(-np.inf, np.inf, (2,))\n"
        "    def reset(self, seed=None, options=None):\n"
        "        self.observation_space.seed(seed)\n"
        "        return self.observation_space.sample(), {}\n"
        "    def step(self, action):\n"
        "        return self.observation_space.sample(), float(action[0]), True, False, {}\n"
    )
    (agent,) = export(harl, env="gymnasium", factory="camera.py:Camera", workers=1)["agents"]
    assert list(agent["inputs"]) == ["obs.left", "obs.right.deep"]
    steps = record(harl)
    actions = play(harl.folder / "out", agent, steps)["action"]
    np.testing.assert_allclose(actions, steps[f"{agent['name']}/action"], atol=1e-4)


def test_the_distributions_are_those_that_eval_samples_from(harl):
    manifest = export(harl, **python_game("Arena"), std_x_coef=2, std_y_coef=0.3, gain=0.01)
    harl("eval", "run", "--sampled", "--episodes", 150, "--record", "s", "--trust_code", 1)
    steps = load_file(harl.folder / "s")
    for agent in manifest["agents"]:
        outputs, actions = play(harl.folder / "out", agent, steps), steps[f"{agent['name']}/action"]
        if agent["name"] == "pilot":
            log_std = load_file(harl.folder / "run/models/actor_agent3.safetensors")
            unit = 0.2 / 6  # The head sees so narrow a Box as 6 wide.
            expected = unit * 0.3 / (1 + np.exp(-log_std["act.action_out.log_std"] / 2))
            np.testing.assert_allclose(outputs["std"], [expected] * len(actions), rtol=1e-5)
            np.testing.assert_array_equal(outputs["action"], outputs["mean"].clip(-0.1, 0.1))
            draws = (actions - outputs["mean"]) / outputs["std"]
            assert abs(draws.mean()) < 4 / np.sqrt(draws.size)
            assert abs(draws.std() - 1) < 4 / np.sqrt(2 * draws.size)
            continue
        taken = {
            "scout": lambda a: np.hstack([np.eye(2)[a[:, 0]], np.eye(3)[a[:, 1]]]),
            "mortal": lambda a: np.eye(3)[a],
            "late": lambda a: a,
        }[agent["name"]](actions)
        p = outputs["probabilities"]
        assert (p[steps.get(f"{agent['name']}/available_actions", p + 1) == 0] == 0).all()
        error = np.sqrt((p * (1 - p)).sum(0))
        assert (np.abs((taken - p).sum(0)) <= 4 * error + 1e-3).all()


def test_scripted_agents_have_no_file(harl):
    manifest = export(harl, scenario="simple_tag_v4", scripted='{"adversary_1": "random"}')
    files = [agent["onnx"] for agent in manifest["agents"]]
    assert files == [None if i == 1 else f"onnx/actor_agent{i}.onnx" for i in range(4)]
    assert contents(harl.folder / "out").keys() == {"export.json", *files} - {None}


def test_a_frozen_agent_is_exported_with_its_own_network(harl):
    harl("train", *small(num_env_steps=100, gain=1, **GRU), "--run_dir", "old")
    agent = export(harl, **DISCRETE, frozen='{"agent_1": "old"}')["agents"][1]
    steps = record(harl)
    assert agent["inputs"]["rnn_state"]["shape"] == [1, 16]
    assert (play(harl.folder / "out", agent, steps)["action"] == steps["agent_1/action"]).all()


def test_best_exports_the_best_weights(harl):
    # Each episode pays less than the last whatever the agent does, so the first evaluation is best.
    (harl.folder / "fading.py").write_text(
        "from gymnasium import spaces\n"
        "class Fading:\n"
        "    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(2)\n"
        "    episodes = 0\n"
        "    def reset(self, seed=None, options=None):\n"
        "        self.episodes += 1\n"
        "        return self.episodes % 3, {}\n"
        "    def step(self, action):\n"
        "        return 0, action - 10.0 * self.episodes, True, False, {}\n"
    )
    options = dict(env="gymnasium", factory="fading.py:Fading", workers=1, hidden_sizes=4)
    options |= dict(n_rollout_threads=1, episode_length=10, eval_interval=1, eval_episodes=2)
    harl("train", *flags(**options, num_env_steps=10, run_dir="first"))
    summary = harl.json("train", *flags(**options, num_env_steps=30, run_dir="run"))
    assert summary["best_eval_return"] > summary["eval_return"]
    first, last = (
        load_file(harl.folder / run / "models/actor_agent0.safetensors") for run in ("first", "run")
    )
    assert all((first[name] != last[name]).any() for name in first)
    for weights, words, expected in (("best", ["--best"], first), ("latest", [], last)):
        assert harl.json("export", "run", *words, "--out", weights)["weights"] == weights
        exported = torch.load(harl.folder / weights / "models/actor_agent0.pt")
        np.testing.assert_equal({name: x.numpy() for name, x in exported.items()}, expected)
        (graph,) = (harl.folder / weights / "onnx").iterdir()
        constants = {
            x.name: onnx.numpy_helper.to_array(x) for x in onnx.load(graph).graph.initializer
        }
        np.testing.assert_equal({name: constants[name] for name in expected}, expected)


def test_nothing_is_overwritten_or_left_half_written(harl):
    harl("train", *small(num_env_steps=100, use_eval=False, hidden_sizes=64), "--run_dir", "run")
    before = contents(harl.folder)
    assert "--out DIR is missing" in harl.refuses("export", "run")
    assert "not a run folder" in harl.refuses("export", "absent", "--out", "out")
    assert "no best weights" in harl.refuses("export", "run", "--best", "--out", "out")
    assert "path is empty" in harl.refuses("export", "run", "--out", "")
    for taken in ("run", "run/config.json"):
        assert "must be missing, or an empty folder" in harl.refuses(
            "export", "run", "--out", taken
        )

    def fill_the_disk():  # The actors fit, and the critic does not.
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))

    failed = harl("export", "run", "--out", "out", status=1, preexec_fn=fill_the_disk)
    assert "critic_agent.pt" in failed.stderr
    assert contents(harl.folder) == before
    assert harl.json("export", "run", "--out", "out")["harl"]["written"]


def test_the_manuals_example_runs(harl, root, monkeypatch):
    export(harl, **DISCRETE, **GRU, hidden_sizes=128)
    (harl.folder / "out").rename(harl.folder / "exported")
    monkeypatch.chdir(harl.folder)
    steps = record(harl)
    (harl.folder / "run.safetensors").rename("episodes.safetensors")
    source = (root / "docs/export.md").read_text().split("```python\n")[1].split("```")[0]
    names = {}
    exec(source, names)
    assert names["action"] == steps["agent_0/action"][-1]
