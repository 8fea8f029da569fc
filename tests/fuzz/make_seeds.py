"""Writes each fuzzer's first inputs below the folder given."""

import json
import struct
import sys
from pathlib import Path

data = Path(__file__).resolve().parents[1] / "data"

model = {"flag": True, "count": 1e3, "rate": None, "sizes": "[64,64]", "kind": "ReLU", "table": {}}
config = json.dumps({"algo_args": {"model": model}}, indent=1).replace("\n }", ", // note\n }")

yaml = b"""--- # note
model: &own
  <<: [{flag: yes, count: 1_0}, &more {rate: .5}]
  sizes:
    - 64
    - !!int "64"
  path: |
    text
  table: {a: *more, "b": [~, 1e-5]}
"""

entries = {
    "__metadata__": {"format_version": "1"},
    "a": {"dtype": "I32", "shape": [2], "data_offsets": [0, 8]},
    "b": {"dtype": "F32", "shape": [1, 2], "data_offsets": [8, 16]},
}
header = json.dumps(entries).encode()

# With its CRCs zeroed, changes to the members reach the pickle reader.
state_dict = bytearray((data / "harl_run/models/value_normalizer.pt").read_bytes())
at = 0
while (at := state_dict.find(b"PK\1\2", at + 1)) > 0:
    state_dict[at + 16 : at + 20] = bytes(4)

seeds = {
    "config": [config.encode(), config.encode("utf-16"), b"(1_0, 2e1,)", yaml],
    "checkpoint": [
        struct.pack("<Q", len(header)) + header + bytes(16),
        (data / "run_format_1/models/value_normalizer.safetensors").read_bytes(),
    ],
    "state_dict": [bytes(state_dict)],
}
for fuzzer, inputs in seeds.items():
    folder = Path(sys.argv[1], fuzzer)
    folder.mkdir(parents=True, exist_ok=True)
    for index, content in enumerate(inputs):
        (folder / f"seed-{index}").write_bytes(content)
