"""Reads the stored run folders, and changes the paths in them."""

import hashlib
import json
from pathlib import Path

from safetensors.numpy import load_file

HERE = Path(__file__).resolve().parent
#: Each stored run, by its folder below `runs`.
RUNS = {
    "mlp": "mlp",
    "gru": "gru",
    "teams": "teams",
    "frozen": "frozen",
    "plugins": "plugins",
    "sweep": "sweep/runs/pendulum/ppo/lr=0.01/seed-1",
}
#: The examples that the run `plugins` needs.
PLUGINS = ["attention_critic", "curiosity", "dual_clip"]
#: The flags of each recorded evaluation.
EVALUATIONS = {"greedy": [], "best": ["--best"], "sampled": ["--sampled"]}
EPISODES = 4
#: A stored run has made two updates of 40 steps, and is resumed for two more.
STORED_STEPS = 80
RESUMED_STEPS = 160


def weights(models):
    """The arrays of a `models` folder, named as `weights_sha256` names them."""
    files = models.glob("*.safetensors")
    return {f"{file.stem}.{key}": array for file in files for key, array in load_file(file).items()}


def replace_in_configs(run, old, new):
    """Replaces text in a run's config.json and in its checkpoints' copies of it."""
    config = run / "config.json"
    config.write_text(config.read_text().replace(old, new))
    for checkpoint in (run / "checkpoints").glob("*.safetensors"):
        content = checkpoint.read_bytes()
        start = 8 + int.from_bytes(content[:8], "little")
        header = json.loads(content[8:start])
        names = sorted(header.keys() - {"__metadata__"}, key=lambda n: header[n]["data_offsets"])
        data = b""
        for name in names:
            begin, end = header[name]["data_offsets"]
            array = content[start + begin : start + end]
            if name == "config":
                array = array.replace(old.encode(), new.encode())
                header[name]["shape"] = [len(array)]
            header[name]["data_offsets"] = [len(data), len(data) + len(array)]
            data += array
        header["__metadata__"]["sha256"] = blank = "0" * 64
        head = json.dumps(header, separators=(",", ":")).encode()
        head += b" " * (-len(head) % 8)
        content = len(head).to_bytes(8, "little") + head + data
        digest = hashlib.sha256(content).hexdigest()
        checkpoint.write_bytes(content.replace(blank.encode(), digest.encode(), 1))
