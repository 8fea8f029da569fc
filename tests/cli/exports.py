"""Exports and recordings, read with the real packages."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from runs import flags, read_json
from safetensors.numpy import load_file

GAMES = Path(__file__).resolve().parents[1] / "python_envs/games.py"
THERMOSTAT = dict(
    env="gymnasium", factory=f"{GAMES.with_name('thermostat.py')}:Thermostat", algo="ppo", workers=1
)


def python_game(name):
    return dict(env="pettingzoo", factory=f"{GAMES}:{name}", workers=1)


def export(harl, **options):
    """Trains `run` and exports it to `out`. The steps are large, so every weight moves."""
    usual = dict(hidden_sizes="12,8", n_rollout_threads=3, episode_length=20, num_env_steps=180)
    usual |= dict(gain=1, lr=0.02, critic_lr=0.02, use_eval=False, torch_threads=1)
    harl("train", *flags(**usual | options), "--run_dir", "run")
    manifest = harl.json("export", "run", "--out", "out", "--trust_code", 1)
    assert manifest == read_json(harl.folder / "out/export.json")
    return manifest


def record(harl, run="run", *words):
    file = harl.folder / f"{run}.safetensors"
    few = flags(episodes=5, n_eval_rollout_threads=2, trust_code=1)
    harl("eval", run, *few, "--record", file, *words)
    return load_file(file)


def play(folder, agent, steps):
    """The outputs of an agent's ONNX file at every recorded step. All episodes run as one batch,
    which shrinks as they end. The actor carries its own state and action, from rubbish."""
    onnx.checker.check_model(folder / agent["onnx"], full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / agent["onnx"], options)
    for ports, key in ((session.get_inputs(), "inputs"), (session.get_outputs(), "outputs")):
        assert [(port.name, port.shape) for port in ports] == [
            (name, ["batch", *port["shape"]]) for name, port in agent[key].items()
        ]

    def arrays(ports, rows):
        return {name: np.ones([rows, *x["shape"]], x["dtype"]) for name, x in ports.items()}

    starts, lengths = np.flatnonzero(steps["episode_start"]), steps["episode_length"]
    inputs = arrays(agent["inputs"], len(starts))
    outputs = arrays(agent["outputs"], lengths.sum())
    carried = {"rnn_state": "next_rnn_state", "previous_action": "action"}
    for t in range(lengths.max()):
        going = lengths > t
        rows = starts[going] + t
        for name, array in inputs.items():
            if name not in carried:
                array[going] = steps.get(f"{agent['name']}/{name}", steps.get(name))[rows]
            elif t > 0:
                array[going] = outputs[carried[name]][rows - 1]
        results = session.run(None, {name: array[going] for name, array in inputs.items()})
        for array, result in zip(outputs.values(), results, strict=True):
            assert result.dtype == array.dtype
            array[rows] = result
    return outputs
