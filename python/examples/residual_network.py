"""A network: a residual block in place of the actors' hidden layers."""

import pyharl
import torch
from torch import nn


@pyharl.network("residual", options={"residual_width": 64})
class Residual(nn.Module):
    def __init__(self, inputs: int, setup: pyharl.NetworkSetup) -> None:
        super().__init__()
        width = setup.config["residual_width"]
        self.entry = nn.Linear(inputs, width)
        self.block = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU())
        self.norm = nn.LayerNorm(width)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        x = self.entry(values)
        features: torch.Tensor = self.norm(x + self.block(x))
        return features


if __name__ == "__main__":
    run = pyharl.train("configs/quickstart.json", actor_network="residual", num_env_steps=2e5)
    print(run.summary["eval_return"])
