import copy
import io
import pickle

import numpy as np
import pytest
import torch
from known_games import Mixed
from pettingzoo.test import parallel_api_test, parallel_seed_test
from safetensors.numpy import load_file
from small import SIZES, pyharl, train

NATIVE = [
    *(
        ("pettingzoo_mpe", {"scenario": scenario, "continuous_actions": is_continuous})
        for scenario in (
            "simple_spread_v2",
            "simple_spread_v4",
            "simple_world_comm_v3",
            "simple_crypto_v3",
        )
        for is_continuous in (False, True)
    ),
    ("smax", {"map_name": "3m"}),
    ("smax", {"map_name": "2s3z"}),
    ("lbf", {"scenario": "Foraging-2s-10x10-3p-3f-v1"}),
    ("rware", {"mask_actions": False}),
    ("overcooked", {"random_reset": True}),
    ("mamujoco", {"scenario": "Hopper-v2", "agent_conf": "3x1"}),
    ("gym", {"scenario": "CartPole-v1"}),
    ("gym", {"scenario": "Pendulum-v1"}),
    ("matrix_game", {}),
    ("memory", {}),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("family", "options"), NATIVE)
def test_native_environments_pass_pettingzoos_own_tests(family, options):
    parallel_api_test(pyharl.parallel_env(family, **options), num_cycles=300)
    parallel_seed_test(lambda: pyharl.parallel_env(family, **options), num_cycles=100)
    env = pickle.loads(pickle.dumps(pyharl.parallel_env(family, **options)))
    for agent, seen in env.reset(seed=1)[0].items():
        assert env.observation_space(agent).contains(seen)
    assert env.state_space.contains(env.state())


def test_seeds_decide_the_episodes():
    env = pyharl.parallel_env("pettingzoo_mpe", render_mode="rgb_array")
    starts = [env.reset(seed)[0]["agent_0"].tobytes() for seed in (1, None, 2, 1, None)]
    assert starts[:2] == starts[3:] and len(set(starts)) == 3
    picture = env.render()
    assert picture.shape[1:] == (640, 3) and len(np.unique(picture.reshape(-1, 3), axis=0)) > 5


@pytest.mark.parametrize("options", [{"env": "smax", "map_name": "3m"}, {"env": "pettingzoo_mpe"}])
def test_a_batch_and_one_copy_step_as_a_runs_environments_do(options):
    options, count = dict(options), 130
    with pyharl.Trainer(**options, n_rollout_threads=count, episode_length=40, seed=7) as own:
        family = options.pop("env")
        batch, single = (
            pyharl.batched_env(family, count, **options),
            pyharl.parallel_env(family, **options),
        )
        rollout, lengths = own.collect(), []
        seen, alone = batch.reset(seed=7)[0], single.reset(seed=7)[0]
        for t in range(40):
            for agent in rollout.agents:
                values = seen[agent]["observation"] if family == "smax" else seen[agent]
                assert (values == rollout.observations[agent][t].numpy()).all()
            for agent in single.agents:
                np.testing.assert_equal(alone[agent], first_row(seen[agent]))
            step = batch.step({agent: actions[t] for agent, actions in rollout.actions.items()})
            alone = single.step({agent: rollout.actions[agent][t, 0] for agent in single.agents})[0]
            alone = alone if single.agents else single.reset()[0]
            seen = step.observations
            lengths += [episode["length"] for episode in step.infos["episodes"]]
            assert (step.rewards[agent] == rollout.rewards[agent][t].numpy()).all()
            assert (step.truncated == rollout.truncated[agent][t].numpy()).all()
            assert (step.truncated | step.terminated == rollout.ended[agent][t].numpy()).all()
        assert np.mean(lengths) == pytest.approx(own.take_episode_metrics()["episode_length"])


def first_row(batch):
    return {key: part[0] for key, part in batch.items()} if isinstance(batch, dict) else batch[0]


def test_wrong_actions_are_refused():
    env = pyharl.parallel_env("memory")
    with pytest.raises(pyharl.ConfigError, match="needs a reset"):
        env.step({})
    first, second = env.reset()[0]
    for actions, message in (
        ({first: 0}, "has no action"),
        ({first: 0, second: 99}, "no action of Discrete"),
        ({first: 0, second: 0.5}, "no action of Discrete"),
        ({first: 0, second: [0, 1]}, "has the shape"),
        ({first: 0, second: "0"}, "where real numbers belong"),
        ({first: 0, second: 0, "third": 0}, "no agent 'third'"),
        ([0, 0], "must be a dict"),
    ):
        with pytest.raises(pyharl.ConfigError, match=message):
            env.step(actions)
    with pytest.raises(pyharl.ConfigError, match="is not native"):
        pyharl.parallel_env("gymnasium")


BUSY = {"use_recurrent_policy": True, "recurrent_n": 2, "use_previous_action": True, "gain": 3}
BUSY |= {"use_obs_normalization": True, "use_agent_id": True, "data_chunk_length": 5}
SPEAKER = {"scenario": "simple_speaker_listener_v4", "pad_agents": True}
CASES = {
    "discrete": ("pettingzoo_mpe", {"scenario": "simple_spread_v4", "continuous_actions": False}),
    "box": ("pettingzoo_mpe", {"scenario": "simple_spread_v4", "continuous_actions": True}),
    "scaled": ("gym", {"scenario": "Pendulum-v1"}),
    "masked": ("smax", {"map_name": "3m"}),
    "padded": ("pettingzoo_mpe", {**SPEAKER, "continuous_actions": False}),
    "mixed": (Mixed, {"image_stride": 2}),
}


def play(policy, env):
    (observations, infos), memory, total = env.reset(seed=0), None, 0
    while env.agents:
        living = {agent: observations[agent] for agent in env.agents}
        actions, memory = policy.act(living, memory, infos=infos)
        observations, rewards, _, _, infos = env.step(actions)
        total += max(rewards.values()) if policy.task.rewards_are_shared else sum(rewards.values())
    return total


def test_a_policy_reads_an_environments_own_observations_as_the_run_did():
    run = pyharl.train(env=Mixed, image_stride=2, **SIZES, **BUSY)
    assert play(pyharl.load(run), Mixed()) == pyharl.evaluate(run, episodes=1)["return_mean"]
    with pytest.raises(pyharl.ConfigError, match="trained with action masks"):
        pyharl.load(run).act(Mixed().reset()[0])


@pytest.mark.parametrize("case", ["discrete", "box", "scaled", "masked", "padded"])
def test_a_policy_takes_the_actions_of_an_evaluation(case, python):
    family, options = CASES[case]
    run = pyharl.train(env=family, **options, **SIZES, **BUSY)
    python("-m", "pyharl", "eval", run.dir, "--episodes=1", "--record=steps.safetensors")
    steps, policy, memory = load_file("steps.safetensors"), pyharl.load(run), None
    env = pyharl.parallel_env(family, **{**options, "pad_agents": False})
    widths = {name: agent.observation_width for name, agent in env.task.agents.items()}
    for t in range(len(steps["episode_start"]) // 2):
        seen = {a: steps[f"{a}/obs"][t][:width] for a, width in widths.items()}
        masks = {a: steps[f"{a}/available_actions"][t] for a in widths if case == "masked"}
        actions, memory = policy.act(seen, memory, masks=masks)
        for agent in widths:
            expected = steps[f"{agent}/action"][t]
            if case == "padded" and not env.action_space(agent).contains(expected):
                expected = 0
            np.testing.assert_allclose(actions[agent], expected, atol=1e-6)
    assert np.isfinite(play(policy, env))


@pytest.mark.parametrize("case", [*CASES, "custom", "plain"])
def test_a_module_has_the_log_probabilities_of_the_core(case):
    family, options = CASES.get(case, CASES["box"])
    options = {
        **options,
        **SIZES,
        **({"activation_func": "leaky_relu"} if case == "plain" else BUSY),
    }
    if case == "custom":
        options["actor_network"] = pyharl.network("soft")(lambda inputs: torch.nn.Linear(inputs, 7))
    run = pyharl.train(env=family, quiet=True, **options)
    with pyharl.Trainer(env=family, model_dir=run, **options) as own:
        rollout = own.collect()
        for agent in rollout.agents:
            file = io.BytesIO()
            torch.save(copy.deepcopy(pyharl.load(run).module(agent)), file)
            module = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
            state = previous = None
            (head,) = module.action_heads
            masks = rollout.available_actions[agent]
            for t in range(3):
                output = module(
                    rollout.observations[agent][t],
                    state,
                    images=[image[t] for image in rollout.images[agent]],
                    available_actions=None if masks is None else masks[t],
                    previous_action=previous,
                )
                state, previous = output.state, rollout.actions[agent][t]
                law = module.distribution(output.parameters)
                if isinstance(law, list):
                    found = sum(map(lambda part, action: part.log_prob(action), law, previous.T))
                else:
                    found = law.log_prob(previous.reshape(output.action.shape))
                    mode = law.mode.clamp(head.low, head.high) if hasattr(head, "low") else law.mode
                    assert torch.equal(output.action.float(), mode.float())
                torch.testing.assert_close(
                    found, rollout.log_probs[agent][t].sum(1), atol=2e-4, rtol=1e-4
                )
            found.sum().backward()
            assert all(each.grad is not None for each in module.parameters())


def test_a_module_is_exported_and_a_policy_is_copied():
    policy, rows = copy.deepcopy(pyharl.load("policies/spread")), torch.randn(5, 18)
    module = policy.module("agent_1")
    torch.export.save(torch.export.export(module, (rows,)), "actor.pt2")
    actions, memory = policy.act({"agent_1": rows[0]})
    assert torch.export.load("actor.pt2").module()(rows).action[0] == actions["agent_1"]
    assert policy.act({"agent_1": rows[0]}, copy.deepcopy(memory))[0] == actions


def test_memory_is_a_value_and_sampling_follows_the_seed():
    run = train(**BUSY)
    seen = dict.fromkeys(["agent_0", "agent_2"], np.linspace(-1, 1, 18))
    draws = [
        [policy.act(seen, sampled=True)[0] for _ in range(20)]
        for policy in (pyharl.load(run, seed=s) for s in (1, 1, 2))
    ]
    assert draws[0] == draws[1] != draws[2] and list(draws[0][0]) == ["agent_0", "agent_2"]
    policy = pyharl.load(train(**BUSY, continuous_actions=True))
    first, memory = policy.act(seen)
    again = [policy.act(seen, memory)[0]["agent_0"].tolist() for _ in range(2)]
    assert again[0] == again[1] != first["agent_0"].tolist()
    for observations, message in (
        ({"agent_9": np.zeros(18)}, "no agent 'agent_9'"),
        ({"agent_0": np.zeros((2, 18))}, "has the shape"),
        ({"agent_0": np.full(18, np.nan)}, "is nan"),
        (np.zeros((3, 18)), "a dict by agent"),
    ):
        with pytest.raises(pyharl.ConfigError, match=message):
            policy.act(observations)
    with pytest.raises(pyharl.ConfigError, match="numbers in its memory"):
        pyharl.load(train()).act(seen, memory)
