"""The networks and heads besides HARL's, from Python."""

import importlib.util
from pathlib import Path

import pytest
import torch
from small import SIZES, clipped_gain, pyharl, train

spec = importlib.util.spec_from_file_location(
    "games", Path(__file__).parents[1] / "python_envs/games.py"
)
games = importlib.util.module_from_spec(spec)
spec.loader.exec_module(games)

BOX = {**SIZES, "scenario": "simple_spread_v4", "gain": 1}
CASES = {
    "lstm": {**BOX, "recurrent_cell": "lstm", "recurrent_n": 2},
    "deep sets": {**SIZES, "env": "lbf", "actor_network": "deep_sets", "gain": 1},
    "attention": {**BOX, "actor_network": "attention", "n_head": 2, "radius": 1},
    "graph": {**BOX, "actor_network": "graph", "graph_radius": 1},
    "whole graph": {**SIZES, "env": "overcooked", "actor_network": "graph", "n_embd": 8, "gain": 1},
    "mat_dec": {**BOX, "algo": "mat_dec"},
    "squashed sde": {**BOX, "box_distribution": "squashed", "use_sde": True},
    "beta": {**BOX, "box_distribution": "beta"},
}


@pytest.mark.parametrize("options", CASES.values(), ids=CASES)
def test_a_module_has_the_cores_distribution(options):
    run = pyharl.train(quiet=True, **options)
    module, state = pyharl.load(run).module("agent_1"), None
    with pyharl.Trainer(model_dir=run, **options) as own:
        rollout = own.collect()
        masks = rollout.available_actions["agent_1"]
        for t in range(3):
            seen = rollout.observations["agent_1"][t]
            output = module(seen, state, available_actions=None if masks is None else masks[t])
            state, actions = output.state, rollout.actions["agent_1"][t]
            found = module.distribution(output.parameters).log_prob(
                actions.reshape(output.action.shape)
            )
            if "box_distribution" in options:
                # The core's densities are on [-1, 1], and these actions are on [0, 1].
                found = found - actions.shape[1] * torch.tensor(2.0).log()
            torch.testing.assert_close(
                found, rollout.log_probs["agent_1"][t].sum(1), atol=1e-3, rtol=1e-4
            )
        found.sum().backward()
        assert all(each.grad is not None for each in module.parameters())
    if "recurrent_cell" not in options:
        exported = torch.export.export(module, (seen,)).module()
        torch.testing.assert_close(exported(seen).action, module(seen).action)


@pytest.mark.parametrize(
    "options", [{"algo": "mat"}, {"actor_network": "attention", "use_sde": True}]
)
def test_a_policy_gives_a_dicts_actions_as_the_environment_takes_them(options):
    run = pyharl.train(
        env="pettingzoo", factory=f"{spec.origin}:Workshop", quiet=True, **SIZES, **options
    )
    policy, env, memory = pyharl.load(run), games.Workshop(), None
    observations, infos = env.reset(seed=1)
    while env.agents:  # It asserts that they are of its space, and allowed.
        actions, memory = policy.act(observations, memory, infos=infos, sampled=True)
        observations, _, _, _, infos = env.step(actions)
    if "algo" in options:
        with pytest.raises(pyharl.ConfigError, match="no module of its own"):
            policy.module("left")
        return
    module, seen = policy.module("left"), observations["left"]
    row = torch.tensor([[*seen["clock"], *seen["parts"].ravel()]])
    output = module(row, available_actions=torch.tensor([[1, 0, 1, 1, 0]]))
    best = policy.act(observations, infos=infos)[0]["left"]
    numbers = [*best["grip"][0], *best["grip"][1].ravel(), *best["push"], best["tool"] - 5]
    assert output.action[0].tolist() == pytest.approx(numbers, abs=1e-5)
    assert len(module.distribution(output.parameters)) == 4


def test_a_native_environment_keeps_its_entities_through_python():
    options = {"map_name": "3m"}
    common = {**SIZES, "actor_network": "attention", "critic_network": "graph", "n_embd": 8}
    with (
        pyharl.Trainer(env="smax", **options, **common) as native,
        pyharl.Trainer(env=lambda: pyharl.parallel_env("smax", **options), **common) as hosted,
    ):
        assert native.weights_sha256 == hosted.weights_sha256


def test_a_loss_of_ones_own_trains_mats_network_and_its_values():
    @pyharl.agent("my_mat", like="mat")
    class Own(pyharl.OnPolicyBase):
        def loss(self, steps):
            return -clipped_gain(self, steps)

    runs = [
        train(algo=algo, n_embd=8, clip_param=0.2, num_env_steps=100) for algo in ("mat", "my_mat")
    ]
    for name in ("critic/value_loss", "actor/agent_0/actor_grad_norm"):
        assert runs[1].metrics()[name].iloc[0] == pytest.approx(
            runs[0].metrics()[name].iloc[0], rel=1e-3
        )
