"""A callback: a bonus where a model of the callback's own predicts the next observation badly."""

import pyharl
import torch
from torch import nn


@pyharl.callback("curiosity", options={"curiosity_weight": 0.1})
class Curiosity(pyharl.Callback):
    def __init__(self) -> None:
        width = self.task.agents["agent_0"].observation_width
        # Attributes go into every checkpoint, so a resumed run has these two back.
        self.model = nn.Sequential(nn.Linear(width, 32), nn.ReLU(), nn.Linear(32, width))
        self.optimizer = torch.optim.Adam(self.model.to(self.device).parameters(), 1e-2)

    def on_batch(self, rollout: pyharl.Rollout, progress: pyharl.Progress) -> dict[str, float]:
        errors = []
        for agent in rollout.agents:
            miss = self.model(rollout.observations[agent]) - rollout.next_observations[agent]
            errors.append(miss.square().mean(2) * rollout.has_next[agent])
            rollout.add_rewards(agent, self.config["curiosity_weight"] * errors[-1])
        loss = torch.stack(errors).mean()
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        self.optimizer.step()
        return {"error": loss.item()}


if __name__ == "__main__":
    run = pyharl.train("configs/quickstart.json", callbacks=["curiosity"], num_env_steps=2e5)
    print(run.summary["eval_return"])
