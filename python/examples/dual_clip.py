"""An agent: dual-clip PPO (Ye et al., 2020), which bounds the loss of a bad action."""

import pyharl
import torch


@pyharl.agent("dual_clip", like="happo", options={"dual_clip": 3.0})
class DualClip(pyharl.OnPolicyBase):
    def __init__(self) -> None:
        self.clip = self.config["clip_param"]
        self.dual_clip = self.config["dual_clip"]

    def loss(self, steps: pyharl.ActorSteps) -> torch.Tensor:
        ratio, advantages = steps.ratio, steps.advantages
        clipped = torch.minimum(
            ratio * advantages, ratio.clamp(1 - self.clip, 1 + self.clip) * advantages
        )
        bounded = torch.maximum(clipped, self.dual_clip * advantages)
        gain = torch.where(advantages < 0, bounded, clipped)
        return -(steps.factor * gain + self.entropy_coef * steps.entropy).mean()


if __name__ == "__main__":
    run = pyharl.train("configs/quickstart.json", algo="dual_clip", num_env_steps=2e5)
    print(run.summary["eval_return"])
