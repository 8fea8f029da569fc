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


CLEAN = {
    "tasks": [SPREAD | {"name": "5"}],
    "algos": ["happo", "mappo"],
    "seeds": 2,
    "grid": {"gamma": [0.9], "activation_func": ["relu"]},
    "random": {"draws": 1, "seed": 3, "options": {"lr": {"log_uniform": [1e-4, 1e-2]}}},
}


@pytest.mark.parametrize(
    "loose",
    [
        {"seeds": "2", "algos": ["happo", " happo", "MAPPO "], "format_version": "1"},
        {"seeds": ["1", 2.0], "algos": "happo, mappo", "halving": "None", "blocks": {}},
        {"seeds": "[1, 2]", "tasks": SPREAD | {"name": 5}, "objective": " Return "},
        {"grid": {"gamma": [0.9, "0.9", "9e-1"], "activation_func": ["relu", " ReLU"]}},
        {"random": {"Draws": "1", "seed": "3", "options": {"lr": {"Log_Uniform": "1e-4, 1e-2"}}}},
        {
            "halving": {"AT": "0.25, 0.5", "keep": "0.5"},
            "objective": {"Figure": "EVAL/return", "minimize": "no", "last": "2"},
            "blocks": [{"settings": {"ppo_epoch": 5}}, {" Settings": {"PPO_epoch": "5"}}],
        },
    ],
)
def test_values_are_read_as_in_a_config(harl, loose):
    assert planned(harl, **CLEAN | loose) == planned(harl, **CLEAN)


def test_keys_and_names_have_any_letter_case(harl):
    (harl.folder / "base.json").write_text(json.dumps({"main_args": {"algo": " MAPPO "}}))
    sweep = {"TASKS": [{"Name": "none", "Config": "base.json"}], " Seeds ": 1}
    (harl.folder / "s.json").write_text(json.dumps(sweep))
    for flags, algo in ([], "mappo"), (["--algo", " Happo"], "happo"):
        (job,) = harl.json("sweep", "s.json", "--dry_run", "--json", *flags)
        assert job["name"] == f"none/{algo}/default/seed-1"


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
        ({"Seeds": 2, "seeds": 3}, [], "seeds is given twice"),
        ({"seeds": "two"}, [], "seeds is '\"two\"'; it must be an integer"),
        ({"halving": {"at": "nan"}}, [], "it must be a number"),
        ({"algos": [" "]}, [], "text that is not empty"),
        ({"seeds": [1.5]}, [], "seeds[0] is '1.5'; it must be an integer"),
        ({"grid": {"lr": []}}, [], "grid.lr is '[]'"),
        ({"grid": {"seed": [1]}}, [], "belongs in the list `seeds`"),
        ({"grid": {"lr": [1]}}, ["--model.lr", 2], "the command line cannot set it too"),
        ({"grid": {key: [*range(200)] for key in "ab"}}, [], "more than 20000 jobs"),
        ({"grid": {",".join(["lr"] * 101): [1]}}, [], "limit of 100 swept options"),
        ({"grid": {f"k{n}": [1] for n in range(1001)}}, [], "grid is over the limit of 1000 keys"),
        ({"settings": {f"k{n}": 1 for n in range(1001)}}, [], "over the limit of 1000 keys"),
        ({"random": {"draws": 9, "options": dict.fromkeys(range(101))}}, [], "100 swept options"),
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
