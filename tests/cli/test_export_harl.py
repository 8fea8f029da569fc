import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from exports import export, play, python_game, record
from runs import read_json
from safetensors.numpy import load_file, save_file

DISCRETE = dict(continuous_actions=False)
GRU = dict(use_recurrent_policy=True, recurrent_n=2)
UNLIKE = dict(scenario="simple_speaker_listener_v3")


def load(file):
    return {name: x.numpy() for name, x in torch.load(file, weights_only=True).items()}


def test_pytorch_loads_the_weights_under_harls_names(harl, root):
    manifest = export(harl, **DISCRETE, **GRU)
    assert manifest["harl"] == {"written": True, "obstacles": [], "notes": []}
    ours = sorted((harl.folder / "run/models").glob("*.safetensors"))
    assert len(ours) == 5
    for file in ours:
        loaded, stored = load(harl.folder / f"out/models/{file.stem}.pt"), load_file(file)
        assert loaded.keys() == stored.keys()
        for name in stored:
            np.testing.assert_array_equal(loaded[name], stored[name], strict=True)
    theirs = read_json(root / "tests/data/updates/happo_discrete_gru_fp.json")["initial_weights"]
    assert load(harl.folder / "out/models/actor_agent0.pt").keys() == theirs["actors"][0].keys()
    assert load(harl.folder / "out/models/critic_agent.pt").keys() == theirs["critic"].keys()


@pytest.mark.parametrize("name", ["harl_run", "harl_run_padded"])
def test_harls_own_run_comes_back_unchanged(harl, root, name):
    theirs = root / "tests/data" / name
    harl("export", theirs, "--out", "out")
    files = sorted((theirs / "models").iterdir())
    assert [file.name for file in files] == sorted(os.listdir(harl.folder / "out/models"))
    for file in files:
        np.testing.assert_equal(load(harl.folder / "out/models" / file.name), load(file))


@pytest.mark.parametrize("algo", ["happo", "hatrpo", "haa2c", "mappo"])
def test_the_config_has_the_keys_of_harls_own(harl, root, algo):
    shared = root.parent / "shared/reference/harl_configs"
    if not shared.exists():
        pytest.skip("HARL's configs are not in ../shared")
    theirs = shared / f"pettingzoo_mpe/simple_spread_v2-discrete/{algo}.json"
    harl("train", theirs, "--num_env_steps", 4000, "--hidden_sizes", 4, "--run_dir", "run")
    harl("export", "run", "--out", "out")
    expected, written = read_json(theirs), read_json(harl.folder / "out/config.json")
    expected["algo_args"]["train"] |= dict(
        num_env_steps=4000, model_dir=str(harl.folder / "out/models")
    )
    expected["algo_args"]["model"]["hidden_sizes"] = [4]
    expected["algo_args"]["device"]["cuda"] = False
    assert written["algo_args"] == expected["algo_args"]
    assert written["env_args"] == {"max_cycles": 25, "local_ratio": 0.5} | expected["env_args"]


@pytest.mark.parametrize("continuous", [False, True])
def test_unlike_agents_without_an_input_norm_are_padded_exactly(harl, continuous):
    export(harl, **UNLIKE, continuous_actions=continuous, use_feature_normalization=False)
    speaker = load(harl.folder / "out/models/actor_agent0.pt")
    assert speaker["base.mlp.fc.0.weight"].shape == (12, 11)
    assert {len(x) for name, x in speaker.items() if name.startswith("act.")} == {5}
    own, padded = record(harl, "run"), record(harl, "out")
    assert padded["speaker_0/obs"].shape[1] == 11
    # A wider output layer rounds otherwise, and over an episode the listener's feedback grows that.
    early = np.arange(len(own["episode_start"])) % 25 < 3
    for name in ("listener_0/action", "listener_0/reward"):
        np.testing.assert_allclose(padded[name][early], own[name][early], atol=1e-5)
    said = padded["speaker_0/action"]
    np.testing.assert_allclose(
        said[:, :3] if continuous else said, own["speaker_0/action"], atol=1e-5
    )


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (UNLIKE, "train with pad_agents true"),
        (dict(use_obs_normalization=True), "use_obs_normalization false"),
        (dict(use_agent_id=True), "use_agent_id false"),
        (dict(activation_func="hardswish"), "with hardswish or identity"),
        (dict(activation_func="identity"), "with hardswish or identity"),
        (dict(use_previous_action=True), "use_previous_action false"),
        (dict(scenario="simple_push_v3", pad_agents=True), "one team, and this run has 2"),
        (dict(scripted='{"agent_1": "random"}'), "a network for every agent"),
        (dict(agent_options='{"agent_1": {"hidden_sizes": [5]}}'), "agent_1 has its own"),
        (python_game("HarlGame"), "observation of one number"),
    ],
)
def test_what_harl_cannot_load_is_named_and_the_onnx_is_still_written(harl, options, advice):
    (obstacle,) = export(harl, **options)["harl"]["obstacles"]
    assert advice in obstacle
    assert sorted(os.listdir(harl.folder / "out")) == ["export.json", "onnx"]
    assert advice in harl("export", "run", "--out", "again", "--trust_code", 1).stderr


@pytest.mark.parametrize(
    ("options", "algo", "notes"),
    [
        (dict(env="gym", algo="trpo"), "hatrpo", []),
        (dict(algo="ippo"), "mappo", ["has no ippo", "critic_agent.pt is untrained"]),
        (dict(state_type="FP"), "happo", ["critic_agent.pt is untrained"]),
        (dict(target_kl=0.1), "happo", ["without target_kl"]),
        (dict(env="smax", map_name="3m"), "happo", ["HARL has no smax"]),
    ],
)
def test_what_will_differ_in_harl_is_noted(harl, options, algo, notes):
    written = export(harl, **options)["harl"]["notes"]
    assert all(part in note for part, note in zip(notes, written, strict=True))
    assert read_json(harl.folder / "out/config.json")["main_args"]["algo"] == algo
    harl("train", "out/config.json", "--dry_run", "--state_type", "EP")


def test_an_initialisation_that_harl_cannot_run_is_not_written(harl):
    export(harl, initialization_method="kaiming_uniform_")
    model = read_json(harl.folder / "out/config.json")["algo_args"]["model"]
    assert model["initialization_method"] == "orthogonal_"


PEER_CASES = {
    "discrete": DISCRETE,
    "box": dict(algo="hatrpo", std_x_coef=2, std_y_coef=0.3),
    "discrete, gru, shared": DISCRETE | GRU | dict(algo="mappo", N=4, max_cycles=10),
    "box, gru": GRU | dict(algo="haa2c", scenario="simple_reference_v2", activation_func="tanh"),
    "padded here": UNLIKE | DISCRETE | dict(pad_agents=True),
    "padded by export, discrete": UNLIKE | DISCRETE | dict(use_feature_normalization=False),
    "padded by export, box": UNLIKE | dict(use_feature_normalization=False),
    "no central critic": DISCRETE | dict(algo="ippo"),
}


@pytest.mark.skipif("HARL_PEER" not in os.environ, reason="HARL_PEER names no Python with HARL")
@pytest.mark.parametrize("options", PEER_CASES.values(), ids=PEER_CASES)
def test_harls_runner_restores_the_export_and_trains_on(harl, options):
    manifest, steps = export(harl, **options, log_interval=1), record(harl)
    observed = {str(i): steps[f"{x['name']}/obs"] for i, x in enumerate(manifest["agents"])}
    save_file(observed | {"episode_start": steps["episode_start"]}, harl.folder / "given")
    script = Path(__file__).with_name("harl_peer.py")
    command = [os.environ["HARL_PEER"], script, "out/config.json", "given", "answer"]
    subprocess.run(command, cwd=harl.folder, check=True)
    answers = json.loads((harl.folder / "answer").read_text())
    for agent, theirs in zip(manifest["agents"], answers, strict=True):
        ours = play(harl.folder / "out", agent, steps)
        assert theirs.keys() == ours.keys() - {"action", "next_rnn_state"}
        for name, values in theirs.items():
            own, padding = np.hsplit(np.array(values), [ours[name].shape[1]])
            print("largest difference", np.abs(own - ours[name]).max())
            np.testing.assert_allclose(own, ours[name], atol=2e-5)
            assert name != "probabilities" or not padding.any()
