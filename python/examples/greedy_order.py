"""A team's update: HAPPO in which the agent with the most to gain goes first."""

import pyharl
import torch


@pyharl.team_update("greedy_order", like="happo")
class GreedyOrder(pyharl.TeamUpdate):
    def run(self, team: pyharl.Team) -> dict[str, float]:
        team.standardize_advantages(team.agents)
        stakes = {agent: team.mean(agent, team.advantages(agent).abs()) for agent in team.agents}
        order = sorted(team.agents, key=lambda agent: -stakes[agent])
        factor = torch.ones_like(team.factor(order[0]))
        for agent in order:
            team.factor(agent).copy_(factor)
            before = team.log_probs(agent)
            team.train(agent)
            factor *= team.ratio(agent, before)
        return {"first_stake": stakes[order[0]]}


if __name__ == "__main__":
    run = pyharl.train(
        "configs/quickstart.json", algo="greedy_order", state_type="FP", num_env_steps=2e5
    )
    print(run.summary["eval_return"])
