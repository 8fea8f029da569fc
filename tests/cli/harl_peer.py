"""Run by a Python that has PKU-MARL/HARL: `harl_peer.py CONFIG OBSERVATIONS ANSWER`.

HARL's runner restores the config's `model_dir`. Each actor's distributions over the observations
go to ANSWER, and then the runner trains.
"""

import json
import sys
from pathlib import Path

import torch
from harl.runners import RUNNER_REGISTRY
from safetensors.torch import load_file


def distributions(actor, observations, starts, runner):
    width = runner.envs.observation_space[0].shape[0]
    padded = torch.nn.functional.pad(observations, (0, width - observations.shape[1]))
    seen = []
    hook = actor.act.action_out.register_forward_hook(lambda _, __, result: seen.append(result))
    state = torch.zeros(1, runner.recurrent_n, runner.rnn_hidden_size)
    for row, start in zip(padded, starts, strict=True):
        _, _, state = actor(row[None], state, torch.tensor([[1.0 - start]]))
    hook.remove()
    if isinstance(seen[0], torch.distributions.Categorical):
        return {"probabilities": [x.probs[0].tolist() for x in seen]}
    return {"mean": [x.mean[0].tolist() for x in seen], "std": [x.stddev[0].tolist() for x in seen]}


if __name__ == "__main__":
    config, given = json.loads(Path(sys.argv[1]).read_text()), load_file(sys.argv[2])
    main = config["main_args"]
    runner = RUNNER_REGISTRY[main["algo"]](main, config["algo_args"], config["env_args"])
    with torch.no_grad():
        answer = [
            distributions(agent.actor, given[str(index)], given["episode_start"].tolist(), runner)
            for index, agent in enumerate(runner.actor)
        ]
    Path(sys.argv[3]).write_text(json.dumps(answer))
    runner.run()
    runner.close()
