"""What a sweep file expands to, and what is refused before anything runs."""

import json
import math
import statistics

import pytest
from sweeps import SPREAD, write_sweep


def planned(harl, *flags, **keys):
    jobs = harl.json(*write_sweep(harl, **keys), "--dry_run", "--json", *flags)
    assert not (harl.folder / "results").exists()
    return {job["name"]: job["config"]["algo_args"] for job in jobs}


def test_blocks_multiply_out_and_later_sources_win(harl):
    (harl.folder / "tuned").mkdir()
    for algo, gamma in ("happo", 0.5), ("mappo", 0.6):
        tuned = {"algo_args": {"algo": {"gamma": gamma, "ppo_epoch": 9, "critic_epoch": 9}}}
        (harl.folder / f"tuned/{algo}.json").write_text(json.dumps(tuned))
    jobs = planned(
        harl,
        "--critic_epoch=3",
        tasks=["tuned/{algo}.json"],
        algos=["HAPPO"],
        seeds=2,
        blocks=[
            {"grid": {"lr,critic_lr": [0.01, 0.001], "hidden_sizes": [[8, 4]]}},
            {"name": "few", "algos": ["mappo"], "seeds": [7], "settings": {"ppo_epoch": 2}},
        ],
    )
    swept = [f"critic_lr={lr},hidden_sizes=8x4,lr={lr}" for lr in (0.01, 0.001)]
    names = [f"tuned/happo/{setting}/seed-{seed}" for setting in swept for seed in (1, 2)]
    assert list(jobs) == [*names, "tuned/mappo/few/seed-7"]
    model = jobs[names[3]]["model"]
    assert [model[key] for key in ("lr", "critic_lr", "hidden_sizes")] == [0.001, 0.001, [8, 4]]
    algos = [jobs[name]["algo"] for name in (names[0], "tuned/mappo/few/seed-7")]
    assert [(a["gamma"], a["ppo_epoch"], a["critic_epoch"]) for a in algos] == [
        (0.5, 9, 3),
        (0.6, 2, 3),
    ]
    assert list(planned(harl, "--seed", 9, "--algo", "ippo", seeds=3, algos=["happo"])) == [
        "spread/ippo/default/seed-9"
    ]


def test_draws_follow_their_distributions_and_stay_when_more_are_added(harl):
    options = {
        "lr": {"log_uniform": [1e-6, 1e-2]},
        "gamma": {"uniform": [0.999, 0.9999]},
        "ppo_epoch": {"integer": [2, 4]},
        "hidden_sizes": {"choice": [[4], [4, 4]]},
    }
    jobs = planned(harl, random={"draws": 200, "options": options})
    assert len(jobs) == 200
    exponents = [math.log10(job["model"]["lr"]) for job in jobs.values()]
    gammas = [job["algo"]["gamma"] for job in jobs.values()]
    for values, low, high in (exponents, -6, -2), (gammas, 0.999, 0.9999):
        shares = sorted((value - low) / (high - low) for value in values)
        assert max(abs(share - (i + 0.5) / 200) for i, share in enumerate(shares)) < 0.12
    assert abs(statistics.correlation(exponents, gammas)) < 0.25
    assert {job["algo"]["ppo_epoch"] for job in jobs.values()} == {2, 3, 4}
    assert {tuple(job["model"]["hidden_sizes"]) for job in jobs.values()} == {(4,), (4, 4)}
    reordered = dict(reversed(options.items()))
    assert list(planned(harl, random={"draws": 3, "options": reordered})) == list(jobs)[:3]
    assert not set(planned(harl, random={"draws": 3, "seed": 2, "options": options})) & set(jobs)


def test_every_fault_is_reported_with_its_job(harl):
    tasks = [SPREAD, "missing.json", {"name": "typo", "gama": 1}]
    command = write_sweep(harl, tasks=tasks, grid={"lr": [0.1, -1]})
    errors = harl(*command, status=2).stderr.splitlines()
    assert len(errors) == 4
    assert "spread/happo/lr=-1: 's.json', grid: algo_args.model.lr is '-1'" in errors[0]
    assert "missing/happo/lr=0.1, missing/happo/lr=-1: cannot read 'missing.json'" in errors[1]
    assert "typo/happo/lr=0.1" in errors[2] and "algo_args.algo.gamma" in errors[2]
    assert [path.name for path in harl.folder.iterdir()] == ["s.json"]
    command = write_sweep(harl, algos=["hatrpo"], grid={"lr": [0.1, 0.2]})
    assert "lr has no effect" in harl(*command, "--dry_run").stderr
    command = write_sweep(harl, objective="steps_to_stop_return")
    assert "stop_return is not set" in harl(*command, status=2).stderr


def drawn(distribution):
    return {"random": {"draws": 2, "options": {"lr": distribution}}}


@pytest.mark.parametrize(
    ("keys", "flags", "message"),
    [
        ({"seed": 3}, [], "unknown key 'seed'; choose from tasks"),
        ({"tasks": None}, [], "tasks is missing"),
        ({"tasks": ["{algo}.json"]}, [], "algos is missing"),
        ({"seeds": [1.5]}, [], "seeds[0] is '1.5'; it must be an integer"),
        ({"grid": {"lr": []}}, [], "grid.lr is '[]'"),
        ({"grid": {"seed": [1]}}, [], "belongs in the list `seeds`"),
        ({"grid": {"lr": [1]}}, ["--model.lr", 2], "the command line cannot set it too"),
        ({"grid": {key: [*range(200)] for key in "ab"}}, [], "more than 20000 jobs"),
        (drawn({"log_uniform": [0, 1]}), [], "low above 0"),
        (drawn({"normal": [0, 1]}), [], "choose from uniform"),
        ({"blocks": [{}, {"settings": {"lr": 1}}]}, [], "give their tasks or blocks a `name`"),
        ({"halving": {"at": [0.5, 0.2]}}, [], "rising fractions"),
        ({"objective": "reward"}, [], "it must be return,"),
        ({"format_version": 2}, [], "format_version is '2'"),
        ({}, ["--shard", "0/2"], "I from 1 to N"),
        ({}, ["--jobs", "0"], "positive integer"),
        ({}, ["--out", "."], "neither empty nor a sweep's folder"),
    ],
)
def test_bad_input_is_named(harl, keys, flags, message):
    assert message in harl.refuses(*write_sweep(harl, **keys), *flags)


def test_names_stay_inside_the_folder_and_apart(harl):
    names = ["..", "../../x", "a/b", "a b", "a_b", "-rf", "é", "x" * 300, "x" * 301, "a\nb"]
    jobs = planned(harl, tasks=[SPREAD | {"name": name} for name in names])
    assert len(jobs) == len(names)
    for job in jobs:
        task, *rest = job.split("/")
        assert rest == ["happo", "default", "seed-1"]
        assert task[0].isalnum() and task.isascii() and task.isprintable() and len(task) < 200
