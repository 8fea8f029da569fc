"""Calls the package at random, with right and wrong arguments, from two threads at once.

Any exception is a right answer. It prints how often each call has returned, and how often raised.
"""

import collections
import json
import random
import sys
import threading

import numpy as np
import torch
from small import SPREAD, pyharl

ROUNDS = 4000
AGENTS = ["agent_0", "agent_1", "agent_2"]
outcomes = collections.defaultdict(lambda: [0, 0])
# Things that have been lent, or made, and may since have ended.
rollouts, teams, steps, memories, trainers = [], [], [], [None], []


def anything(draw):
    shape = draw.choice([(), (0,), (1,), (3,), (18,), (5, 2), (2, 5), (5, 2, 1), (2,)])
    number = draw.choice([0, 1, -1, 4, 5, 0.5, 1e30, float("nan"), float("inf")])
    dtype = draw.choice([torch.float32, torch.float64, torch.int64, torch.bool, torch.complex64])
    return draw.choice(
        [
            lambda: draw.choice(
                [None, "", "agent_0", "\0", "\udc80", b"x", 2**70, object(), print]
            ),
            lambda: number,
            lambda: np.full(shape, number),
            lambda: torch.full(shape, float(number)).to(dtype),
            lambda: torch.zeros(shape, device="meta"),
            lambda: torch.zeros(shape, requires_grad=True),
            lambda: torch.zeros(1).expand(5, 2),
            lambda: torch.zeros(5, 2).to_sparse(),
            lambda: [anything(draw) for _ in range(draw.randrange(3))],
            lambda: {draw.choice([*AGENTS, 0]): anything(draw) for _ in range(draw.randrange(3))},
        ]
    )()


def mostly(draw, right):
    return right if draw.random() < 0.8 else anything(draw)


def attempt(name, call):
    try:
        result = call()
    except Exception:
        outcomes[name][1] += 1
        return None
    outcomes[name][0] += 1
    return result


def use_what_was_lent(draw):
    agent = mostly(draw, draw.choice(AGENTS))
    field = draw.choice(["observations", "actions", "rewards", "log_probs", "has_next", "images"])
    name, call = draw.choice(
        [
            ("field", lambda: getattr(rollouts[-1], field)[agent]),
            (
                "write",
                lambda: getattr(draw.choice(rollouts[-2:]), field)[agent][0].fill_(mostly(draw, 1)),
            ),
            (
                "add_rewards",
                lambda: rollouts[-1].add_rewards(agent, mostly(draw, torch.ones(5, 2))),
            ),
            ("mean", lambda: teams[-1].mean(agent, mostly(draw, torch.ones(5, 2)))),
            ("ratio", lambda: teams[-1].ratio(agent, mostly(draw, torch.ones(5, 2, 1)))),
            ("turn", lambda: teams[-1].train(agent)),
            ("standardize", lambda: teams[-1].standardize_advantages(mostly(draw, AGENTS))),
            ("kl", lambda: draw.choice(steps[-2:]).kl()),
        ]
    )
    attempt(name, call)


def define(draw):
    @pyharl.agent("monkey")
    class Agent(pyharl.OnPolicyBase):
        keeps_old_distribution = True

        def loss(self, own):
            steps.append(own)
            use_what_was_lent(draw)
            return own.ratio.mean() if draw.random() < 0.98 else anything(draw)

    @pyharl.team_update("monkeys", like="monkey")
    class Update(pyharl.TeamUpdate):
        def run(self, team):
            teams.append(team)
            for _ in range(4):
                use_what_was_lent(draw)
            return None if draw.random() < 0.9 else anything(draw)

    class Network(torch.nn.Linear):
        def forward(self, values):
            return super().forward(values) if draw.random() < 0.995 else anything(draw)

    pyharl.network("monkey")(lambda inputs: Network(inputs, 4))
    pyharl.script("monkey")(lambda now: 1 if draw.random() < 0.99 else anything(draw))


def new_trainer(draw):
    options = {
        **SPREAD,
        "episode_length": 5,
        "n_rollout_threads": 2,
        "algo": "monkeys",
        "ppo_epoch": 1,
    }
    options |= draw.choice(
        [{}, {}, {"actor_network": "monkey"}, {"scripted": {"agent_2": "monkey"}}]
    )
    key = draw.choice(["lr", "seed", "teams", "scripted", "hidden_sizes", "callbacks", "env"])
    trainers.append(
        pyharl.Trainer(**options | ({key: anything(draw)} if draw.random() < 0.3 else {}))
    )


def act(draw):
    seen = {agent: mostly(draw, np.zeros(18)) for agent in AGENTS}
    memory = mostly(draw, draw.choice(memories))
    memories.append(policy.act(mostly(draw, seen), memory, masks=mostly(draw, None))[1])


def play(seed):
    draw = random.Random(seed)
    for _ in range(ROUNDS):
        calls = [
            ("Trainer", lambda: new_trainer(draw)),
            ("close", lambda: draw.choice(trainers[-3:]).close()),
            ("define", lambda: define(draw)),
            ("evaluate", lambda: trainers[-1].evaluate()),
            *[("collect", lambda: rollouts.append(trainers[-1].collect()))] * 4,
            *[("update", lambda: trainers[-1].update())] * 4,
            ("act", lambda: act(draw)),
            ("reset", lambda: draw.choice([single, batch]).reset(mostly(draw, 1))),
            ("state", lambda: draw.choice([single, batch]).state()),
            *[("step", lambda: single.step({a: mostly(draw, 1) for a in single.possible_agents}))]
            * 2,
            ("steps", lambda: batch.step({a: mostly(draw, [0, 7]) for a in batch.possible_agents})),
        ]
        attempt(*draw.choice(calls))
        use_what_was_lent(draw)
        del trainers[:-4]


policy = pyharl.load("policies/spread")
single, batch = pyharl.parallel_env("smax"), pyharl.batched_env("smax", 2)
first = int(sys.argv[1])
play(first)
threads = [threading.Thread(target=play, args=[first + offset]) for offset in (1000, 2000)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(json.dumps(outcomes))
