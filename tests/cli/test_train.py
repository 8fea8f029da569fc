import hashlib
import os
import pty
import re

import pytest
from runs import contents, events, metrics, read_json, small
from safetensors.numpy import load_file


def test_a_run_writes_its_folder(harl):
    result = harl("train", *small(), "--exp_name", "it's $mine", "--seed", 7)
    parent = harl.folder / "results/pettingzoo_mpe/simple_spread_v2-discrete/happo/it's $mine"
    (run,) = parent.glob("seed-00007-*")
    summary, lines = read_json(run / "summary.json"), metrics(run)

    assert (summary["status"], summary["env_steps"]) == ("finished", 1200)
    assert (summary["backend"], summary["device"]) == ("fused", "cpu")
    assert [line["env_steps"] for line in lines] == [200, 400, 500, 600, 800, 1000, 1200]
    last = lines[-1]
    assert summary["eval_return"] == last["eval/return"]
    agents = [f"agent_{index}" for index in range(3)]
    assert last["eval/return"] == pytest.approx(sum(last[f"eval/agent/{a}/return"] for a in agents))
    for figure in ("policy_loss", "dist_entropy", "kl", "clip_fraction", "actor_grad_norm"):
        assert all(f"actor/{agent}/{figure}" in last for agent in agents)
    assert {"critic/value_loss", "critic/explained_variance", "time/collect_s"} <= last.keys()

    evaluated = [(x["env_steps"], x["eval/return"]) for x in lines if "eval/return" in x]
    rows = [row.split(",") for row in (run / "progress.txt").read_text().splitlines()]
    assert [(int(steps), float(value)) for steps, value in rows] == evaluated
    assert "steps/s" in result.stderr and "left" in result.stderr and "\r" not in result.stderr


def test_tensorboard_reads_every_figure(harl):
    harl("train", *small(), "--run_dir", "run")
    lines, read = metrics(harl.folder / "run"), events(harl.folder / "run")
    assert read.keys() == lines[-1].keys() - {"env_steps", "wall_s"}
    for tag, pairs in read.items():
        assert pairs == [
            (x["env_steps"], pytest.approx(x[tag], rel=1e-6)) for x in lines if tag in x
        ]


def test_safetensors_reads_the_weights_under_harls_names(harl, root):
    summary = harl.json("train", *small(hidden_sizes="8,8", use_recurrent_policy=1, recurrent_n=2))
    models = harl.folder / summary["run_dir"] / "models"
    recorded = read_json(root / "tests/data/updates/happo_discrete_gru_fp.json")["initial_weights"]
    assert load_file(models / "actor_agent2.safetensors").keys() == recorded["actors"][0].keys()
    assert load_file(models / "best/critic_agent.safetensors").keys() == recorded["critic"].keys()

    files = models.glob("*.safetensors")
    arrays = {f"{file.stem}.{k}": v for file in files for k, v in load_file(file).items()}
    joined = b"".join(name.encode() + b"\0" + arrays[name].tobytes() for name in sorted(arrays))
    assert hashlib.sha256(joined).hexdigest() == summary["weights_sha256"]


def test_the_saved_config_repeats_the_run(harl):
    first = harl.json("train", *small(seed_specify=False, use_eval=False), "--run_dir", "first")
    again = harl.json("train", "--load_config", "first/config.json")
    assert again["weights_sha256"] == first["weights_sha256"]
    assert again["eval_return"] is None


def test_runs_in_the_same_second_get_their_own_folders(harl):
    processes = [harl.start("train", *small(num_env_steps=100)) for _ in range(3)]
    assert all(process.communicate() and process.returncode == 0 for process in processes)
    assert len(list(harl.folder.rglob("summary.json"))) == 3


def test_a_run_folder_is_never_overwritten(harl):
    harl("train", *small(), "--run_dir", "run")
    before = contents(harl.folder)
    assert "not empty" in harl.refuses("train", *small(), "--run_dir", "run")
    assert contents(harl.folder) == before


def test_a_terminal_gets_one_redrawn_line(harl):
    screen, terminal = pty.openpty()
    harl("train", *small(), stderr=terminal, env=os.environ | {"TERM": "xterm"})
    assert re.search(r"\r +8% .* steps/s .* left\x1b\[K", os.read(screen, 65536).decode())


def test_a_run_stops_on_reaching_a_return(harl):
    summary = harl.json("train", *small(stop_return=-1000))
    assert (summary["status"], summary["env_steps"]) == ("finished", 500)
    assert "reached stop_return" in harl("resume", summary["run_dir"]).stderr
    assert harl.json("resume", summary["run_dir"], "--stop_return", "none")["env_steps"] == 1200
    assert harl.json("train", *small(stop_return=-1000, use_eval=False))["env_steps"] == 200


def test_flags_are_read_as_people_type_them(harl):
    words = "--Algo=MAPPO --use_gae False --model_dir None --hidden_sizes [64,64] --stop_return -80"
    words += " --num-env-steps=1e7 --algo_args.model.lr 1e-3 --exp_name -x --dry_run"
    config = harl.json("train", *words.split())
    assert config["main_args"]["algo"] == "mappo" and config["main_args"]["exp_name"] == "-x"
    args = config["algo_args"]
    assert (args["algo"]["use_gae"], args["algo"]["share_param"]) == (False, True)
    assert (args["model"]["hidden_sizes"], args["model"]["lr"]) == ([64, 64], 0.001)
    assert [args["train"][key] for key in ("model_dir", "stop_return")] == [None, -80]
    assert repr(args["train"]["num_env_steps"]) == "10000000"
    assert contents(harl.folder) == {}


def test_a_tilde_is_the_home_folder(harl):
    harl("train", *small(log_dir="~/runs"), env=os.environ | {"HOME": str(harl.folder / "home")})
    assert os.listdir(harl.folder) == ["home"]


def test_a_result_that_cannot_be_printed_is_a_failure(harl):
    with open("/dev/full", "w") as full:
        assert "standard output" in harl("train", "--dry_run", status=1, stdout=full).stderr


def test_a_key_without_effect_gets_a_warning(harl):
    result = harl("train", "--data_chunk_length", 5, "--dry_run")
    assert (
        result.stderr == "warning: the command line: data_chunk_length has no effect in this run\n"
    )


@pytest.mark.parametrize(
    ("words", "parts"),
    [
        ("train --clip_parm 0.1", ["clip_parm", "algo_args.algo.clip_param"]),
        ("train --ppo_epoch 2.5", ["ppo_epoch", "an integer of at least 1"]),
        ("train --algo qmix", ["qmix", "happo"]),
        ("train --env atari", ["atari", "pettingzoo_mpe"]),
        ("train --scenario simple_sprad", ["simple_sprad", "simple_spread_v2"]),
        ("train --env smax --map_name 4m", ["4m", "2s3z"]),
        ("train missing.json", ["missing.json", "No such file"]),
        ("train broken.json", ["broken.json", "line 2, column 3"]),
        ("train --lr", ["--lr", "value"]),
        ("train --lr 1 --LR 2", ["lr is given twice"]),
        ("train a.json b.json", ["b.json"]),
        ("train --exp_name ../up", ["exp_name", "../up"]),
        ("train --model_dir nowhere", ["nowhere"]),
        ("train --log_dir broken.json/below", ["broken.json", "not a folder"]),
        ("train /dev/zero", ["/dev/zero", "limit of 4 MB"]),
        (
            "train --n_rollout_threads 1e5 --episode_length 1e6 --num_env_steps 1e12",
            ["at least 6", "GB of memory", "episode_length or n_rollout_threads"],
        ),
        ("trian", ["trian", "train"]),
        ("resume nowhere", ["nowhere", "not a run folder"]),
        ("eval", ["run folder is missing"]),
        ("list colours", ["colours", "algorithms"]),
    ],
)
def test_bad_input_gets_one_line_and_no_folder(harl, words, parts):
    (harl.folder / "broken.json").write_text("{\n  main_args: {}}")
    message = harl.refuses(*words.split())
    assert all(part in message for part in parts), message
    assert os.listdir(harl.folder) == ["broken.json"]
