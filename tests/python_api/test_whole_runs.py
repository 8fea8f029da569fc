import json
import os
import re
import signal
import threading
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from small import ROLLOUT, SPREAD, flags, pyharl, train, weights


def test_train_gives_the_run_of_both_commands(harl, python):
    run = train(run_dir="ours")
    native = harl.json("train", *flags(SPREAD), "--run_dir", "native")
    hosted = python("-m", "pyharl", "train", *flags(SPREAD), "--run_dir", "hosted")
    assert weights(run) == json.loads(hosted.stdout)["weights_sha256"]
    assert run.config == json.loads((harl.folder / "native/config.json").read_text())
    assert {path.name for path in run.dir.iterdir()} == set(os.listdir(harl.folder / "native"))
    if native["versions"] == run.summary["versions"]:
        assert weights(run) == native["weights_sha256"]
        assert pyharl.evaluate(run, episodes=7) == harl.json(
            "eval", run.dir, "--episodes=7", "--json"
        )


def test_metrics_are_a_frame_of_the_log():
    run = train()
    frame = run.metrics()
    assert frame["env_steps"].tolist() == [100, 200, 300, 400]
    assert frame["eval/return"].isna().tolist() == [True, False, True, False]
    assert frame["eval/return"].iloc[-1] == run.summary["eval_return"]
    with (run.dir / "metrics.jsonl").open("a") as log:
        log.write('{"env_steps": 5')
    assert len(run.metrics()) == 4


def test_options_are_taken_as_python_has_them():
    config = {"algo_args": {"model": {"lr": 0.1, "critic_lr": 0.2}}, "gamma": 0.5}
    config["extends"] = "configs/quickstart.json"
    resolved = pyharl.check(
        config,
        lr=np.float32(0.25),
        hidden_sizes=(8, np.int64(4)),
        seed=torch.tensor(3),
        log_dir=Path("here"),
    )["algo_args"]
    assert [resolved["model"][key] for key in ("lr", "critic_lr", "hidden_sizes")] == [
        0.25,
        0.2,
        [8, 4],
    ]
    assert (resolved["seed"]["seed"], resolved["algo"]["gamma"]) == (3, 0.5)
    assert resolved["eval"]["eval_episodes"] == 200
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learning_rate": 1}, "unknown key 'learning_rate'"),
        ({"lr": float("nan")}, "lr is 'nan'"),
        ({"lr": object()}, "lr holds a object"),
        ({"algo": "nope"}, "it must be one of"),
        ({"callbacks": [print]}, "decorator"),
        ({"env": 3}, "a callable that makes"),
        ({"run_dir": ""}, "is not a path"),
        ({"config": "missing.json"}, "missing.json"),
        ({"config": {"format_version": 2, "plugin": "x.so"}}, "path of its config"),
        ({"loggers": ["tensorbored"]}, "unknown logger"),
    ],
)
def test_bad_input_is_a_config_error_and_writes_nothing(options, message):
    with pytest.raises(pyharl.ConfigError, match=message) as caught:
        train(**options)
    assert isinstance(caught.value, ValueError)
    assert os.listdir() == []


def test_a_shipped_file_is_found_unless_the_folder_has_its_own():
    assert pyharl.check("configs/quickstart.json")["main_args"]["exp_name"] == "quickstart"
    assert pyharl.evaluate("policies/spread", episodes=20)["return_mean"] > -80
    Path("configs").mkdir()
    Path("configs/quickstart.json").write_text('{"main_args": {"exp_name": "mine"}}')
    assert pyharl.check("configs/quickstart.json")["main_args"]["exp_name"] == "mine"


def test_an_interrupt_saves_the_run_and_is_then_raised():
    @pyharl.callback("interrupts")
    class Interrupts(pyharl.Callback):
        is_armed = True

        def on_update(self, metrics, progress):
            if progress.updates == 1 and Interrupts.is_armed:
                signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train(run_dir="run", callbacks=[Interrupts])
    summary = pyharl.Run("run").summary
    assert (summary["status"], summary["env_steps"]) == ("interrupted", ROLLOUT)
    with pytest.raises(KeyboardInterrupt):  # Python has its handler back.
        signal.raise_signal(signal.SIGINT)
    Interrupts.is_armed = False
    assert weights(pyharl.resume("run")) == weights(train())


def test_an_interrupt_ends_an_evaluation():
    calls = []

    @pyharl.script("interrupting")
    def interrupting(now):
        if not calls:
            os.kill(os.getpid(), signal.SIGINT)
        calls.append(now.step)
        return 0

    with pytest.raises(KeyboardInterrupt):
        pyharl.evaluate("policies/spread", episodes=10**5, scripted={"agent_0": "interrupting"})
    assert len(calls) < 10**5


def test_a_run_leaves_torch_as_it_was():
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    torch.manual_seed(5)
    state = torch.get_rng_state()
    expected = weights(train())
    assert torch.get_num_threads() == 3 and torch.equal(torch.get_rng_state(), state)
    torch.set_num_threads(threads)
    with torch.no_grad():
        assert weights(train()) == expected


def test_a_run_can_be_on_another_thread():
    runs = []
    thread = threading.Thread(target=lambda: runs.append(train()))
    thread.start()
    thread.join()
    assert weights(runs[0]) == weights(train())


def test_a_sweep_gives_its_jobs_what_is_defined_here_and_a_report_reads_it():
    scale = 2.0

    @pyharl.agent("swept", options={"swept_limit": 1.2})
    class Swept(pyharl.OnPolicyBase):
        def loss(self, steps):
            ratio = steps.ratio.clamp(max=self.config["swept_limit"])
            return -scale * (ratio * steps.advantages).mean()

    plan = {
        "tasks": ["configs/quickstart.json"],
        "algos": ["swept"],
        "settings": SPREAD,
        "grid": {"swept_limit": [1.0, 2.0]},
    }
    sweep = pyharl.sweep(plan, "-sweep", quiet=True)
    assert len(sweep.ranking()) == 2
    trained = {weights(pyharl.Run(file.parent)) for file in sweep.dir.rglob("summary.json")}
    alone = [train(config=plan["tasks"][0], algo="swept", swept_limit=limit) for limit in (1, 2)]
    assert trained == set(map(weights, alone)) and len(trained) == 2

    report = pyharl.report(
        "-sweep", "page.html", episodes=3, title="<b>", formats=["svg"], quiet=True
    )
    assert len(report.table("runs")) == 2
    assert report.figure("final").svg.count("<svg") == 1
    assert "<b>" not in report._repr_html_()


def test_a_clip_and_a_curve_show_inline():
    run = train(run_dir="<i>")
    clip = pyharl.render(run, "clip.gif", episodes=2, size=128, quiet=True)
    assert clip.file.read_bytes().startswith(b"GIF") and len(clip.episodes) == 2
    assert re.fullmatch(r'<img [^<>]*"data:image/gif;base64,[\w+/=]+">', clip._repr_html_())
    assert "value_loss" in run.curve("critic/value_loss").svg
    assert "data:image/svg+xml" in run._repr_html_() and "<i>" not in run._repr_html_()


def test_trust_lasts_for_one_call(become_a_stranger):
    Path("game.py").write_text("import gymnasium\nmake = lambda: gymnasium.make('CartPole-v1')")
    run = train(env="pettingzoo", factory="game.py:make", algo="ppo")
    become_a_stranger()
    pyharl.report(train(), "page.html", episodes=1, trust_code=True, formats="svg", quiet=True)
    with pytest.raises(pyharl.ConfigError, match="names code to run"):
        pyharl.evaluate(run)


def test_another_torch_is_one_message_at_import(python):
    code = "import torch; torch.__version__ = '2.1.0+cpu'; import pyharl"
    last = python("-c", code, status=1).stderr.splitlines()[-1]
    assert re.match(
        r"ImportError: this pyharl was built for torch 2\.\d+, but torch is 2\.1\.0", last
    )
    assert last.endswith("--torch 2.1.0`")


def test_the_package_has_the_version_of_the_core(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    assert project["version"] == pyharl.__version__
