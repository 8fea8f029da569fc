"""Records what other code computes with today's networks, into tests/data/networks.

pip install torch safetensors stable-baselines3
PYTHONPATH=<a checkout of PKU-MARL/Multi-Agent-Transformer> python tools/record/networks.py
"""

import importlib
from pathlib import Path
from typing import Any

gymnasium = importlib.import_module("gymnasium")
np = importlib.import_module("numpy")
torch = importlib.import_module("torch")

FOLDER = Path(__file__).resolve().parents[2] / "tests" / "data" / "networks"
STEPS, ENVS, AGENTS, OBSERVED = 6, 5, 3, 7
#: The authors' parameters that are named otherwise here. `{}` is the head's own name.
RENAMED = {
    "decoder.head.3": "act.action_out.{}",
    "decoder.mlp.7": "act.action_out.{}",
    "decoder.log_std": "act.action_out.log_std",
}
#: Those that no output depends on.
UNUSED = ("encoder.state_encoder", "decoder.obs_encoder")


def save(name: str, arrays: dict[str, Any]) -> None:
    tensors = {
        key: torch.as_tensor(array).detach().float().clone().contiguous()
        for key, array in arrays.items()
    }
    FOLDER.mkdir(exist_ok=True)
    importlib.import_module("safetensors.torch").save_file(tensors, FOLDER / f"{name}.safetensors")


def shake(module: Any, size: float) -> None:
    """Moves every weight off its special first value, so that each layer matters."""
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += size * torch.randn_like(parameter)


def mat_weights(transformer: Any, scope: str, head: str) -> dict[str, Any]:
    weights = {}
    for name, parameter in transformer.named_parameters():
        own = next(
            (name.replace(a, b.format(head)) for a, b in RENAMED.items() if name.startswith(a)),
            name,
        )
        if not name.startswith(UNUSED):
            weights[f"{scope}.{own}"] = parameter.detach().clone()
    return weights


def play_at_random(policy: Any, buffer: Any, is_box: bool) -> dict[str, Any]:
    """Fills the authors' buffer. With discrete actions some are dead, and have only action 0."""
    buffer.obs[:] = np.random.normal(size=buffer.obs.shape)
    buffer.rewards[:] = np.random.normal(size=(STEPS, ENVS, 1, 1))
    buffer.masks[:] = np.random.uniform(size=(STEPS + 1, ENVS, 1, 1)) > 0.2
    if not is_box:
        buffer.active_masks[:] = np.random.uniform(size=buffer.active_masks.shape) > 0.2
        allowed = np.random.uniform(size=buffer.available_actions.shape) > 0.3
        buffer.available_actions[:] = allowed * buffer.active_masks
        buffer.available_actions[..., 0] = 1
    greedy = []
    for t in range(STEPS + 1):
        given = [
            np.concatenate(array[t])
            for array in (
                buffer.share_obs,
                buffer.obs,
                buffer.rnn_states,
                buffer.rnn_states_critic,
                buffer.masks,
            )
        ]
        available = None if is_box else np.concatenate(buffer.available_actions[t])
        with torch.no_grad():
            sampled, best = (
                [
                    part.numpy().reshape(ENVS, AGENTS, -1)
                    for part in policy.get_actions(*given, available, is_greedy)[:3]
                ]
                for is_greedy in (False, True)
            )
        buffer.value_preds[t] = sampled[0]
        if t < STEPS:
            buffer.actions[t], buffer.action_log_probs[t] = sampled[1:]
            greedy.append(best[1])
    return {"greedy_actions": np.array(greedy)}


def record_mat(name: str, space: Any, flags: str) -> None:
    common = "--use_value_active_masks --ppo_epoch 3 --clip_param 0.05 --lr 0.002 --max_grad_norm 1"
    sizes = f"--episode_length {STEPS} --n_rollout_threads {ENVS}"
    parser = importlib.import_module("mat.config").get_config()
    args = parser.parse_known_args(f"{common} {sizes} {flags}".split())[0]
    seen = gymnasium.spaces.Box(-1, 1, (OBSERVED,))
    policy = importlib.import_module(
        "mat.algorithms.mat.algorithm.transformer_policy"
    ).TransformerPolicy(args, seen, seen, space, AGENTS)
    trainer = importlib.import_module("mat.algorithms.mat.mat_trainer").MATTrainer(
        args, policy, AGENTS
    )
    buffer = importlib.import_module("mat.utils.shared_buffer").SharedReplayBuffer(
        args, AGENTS, seen, seen, space, "recording"
    )
    is_box = isinstance(space, gymnasium.spaces.Box)
    head = "fc_mean" if is_box else "linear"
    shake(policy.transformer, 0.2)

    arrays = play_at_random(policy, buffer, is_box) | mat_weights(
        policy.transformer, "before", head
    )
    buffer.compute_returns(buffer.value_preds[-1].copy(), trainer.value_normalizer)
    names = [
        "obs",
        "rewards",
        "masks",
        "active_masks",
        "actions",
        "action_log_probs",
        "value_preds",
    ]
    arrays |= {
        key: getattr(buffer, key) for key in names + ([] if is_box else ["available_actions"])
    }
    arrays |= {
        f"metrics.{key}": [torch.as_tensor(value).item()]
        for key, value in trainer.train(buffer).items()
    }
    save(name, arrays | mat_weights(policy.transformer, "after", head))


def standard_base(width: int) -> tuple[Any, dict[str, Any]]:
    """One hidden layer, without the input's LayerNorm, and its weights under harl's names."""
    base = torch.nn.Sequential(
        torch.nn.Linear(OBSERVED, width), torch.nn.Tanh(), torch.nn.LayerNorm(width)
    )
    shake(base, 0.2)
    return base, {f"before.base.mlp.fc.{name}": own for name, own in base.named_parameters()}


def named(prefix: str, module: Any) -> dict[str, Any]:
    return {f"before.{prefix}.{name}": own for name, own in module.named_parameters()}


def gradients_of(weights: dict[str, Any], total: Any) -> dict[str, Any]:
    slopes = torch.autograd.grad(total, list(weights.values()))
    return {
        name.replace("before", "gradient"): slope
        for name, slope in zip(weights, slopes, strict=True)
    }


def record_lstm() -> None:
    """The log-probabilities of a Discrete(4) after two layers, and the gradient of their sum."""
    base, weights = standard_base(20)
    lstm, norm, head = torch.nn.LSTM(20, 20, 2), torch.nn.LayerNorm(20), torch.nn.Linear(20, 4)
    shake(torch.nn.ModuleList([lstm, norm]), 0.2)
    weights |= (
        named("rnn.rnn", lstm) | named("rnn.norm", norm) | named("act.action_out.linear", head)
    )
    obs, first = torch.randn(STEPS, ENVS, OBSERVED), torch.randn(2, 2, ENVS, 20)
    outputs, last = lstm(base(obs), tuple(first))
    actions = torch.randint(4, (STEPS, ENVS, 1))
    log_probs = head(norm(outputs)).log_softmax(2).gather(2, actions)
    arrays = {"obs": obs, "actions": actions, "action_log_probs": log_probs}
    # From [output or cell, layer, environment] to [environment, layer, output or cell].
    arrays |= {
        "first_state": first.transpose(0, 2),
        "last_state": torch.stack(last).transpose(0, 2),
    }
    save("lstm", arrays | weights | gradients_of(weights, log_probs.sum()))


def record_sde(name: str, squashes: bool) -> None:
    """The same for Stable-Baselines3's gSDE on a Box(2), with the noise that it drew."""
    kind = importlib.import_module(
        "stable_baselines3.common.distributions"
    ).StateDependentNoiseDistribution
    sde = kind(2, squash_output=squashes)
    base, weights = standard_base(9)
    mean, log_std = sde.proba_distribution_net(9, log_std_init=-2)
    log_std.data += 0.3 * torch.randn_like(log_std)
    weights |= named("act.action_out.fc_mean", mean) | {"before.act.action_out.log_std": log_std}
    sde.sample_weights(log_std, batch_size=ENVS)
    obs = torch.randn(STEPS, ENVS, OBSERVED)
    actions, log_probs = [], []
    for features in base(obs):
        actions.append(sde.proba_distribution(mean(features), log_std, features).sample().detach())
        log_probs.append(sde.log_prob(actions[-1]))
    arrays = {
        "obs": obs,
        "actions": torch.stack(actions),
        "action_log_probs": torch.stack(log_probs),
    }
    arrays["noise"] = sde.exploration_matrices / log_std.exp()
    save(name, arrays | weights | gradients_of(weights, torch.stack(log_probs).sum()))


def main() -> None:
    torch.manual_seed(1)
    np.random.seed(1)
    choices, numbers = gymnasium.spaces.Discrete(5), gymnasium.spaces.Box(-1, 1, (2,))
    record_mat("mat_discrete", choices, "--n_embd 16 --n_block 2 --n_head 2")
    record_mat("mat_box", numbers, "--n_embd 20")
    record_mat("mat_dec", choices, "--n_embd 16 --dec_actor --share_actor")
    record_lstm()
    record_sde("sde", squashes=False)
    record_sde("sde_squashed", squashes=True)


if __name__ == "__main__":
    main()
