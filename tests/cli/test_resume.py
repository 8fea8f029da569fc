import json
import os
import resource
import shutil
import signal

import pytest
from kills import steps_saved, train_alone_and_with_kills
from runs import checkpoints, contents, events, metrics, read_json, results, small, wait_until

KILLS = int(os.environ.get("HARL_TEST_KILLS", "4"))
ENDLESS = 10**9


@pytest.mark.parametrize(
    "options",
    [{}, {"use_recurrent_policy": True}, {"algo": "hatrpo"}],
    ids=["mlp", "gru", "hatrpo"],
)
def test_a_run_killed_at_random_moments_ends_as_one_left_alone(harl, options):
    total = 15_000 * KILLS
    words = small(num_env_steps=total, checkpoint_interval=7, hidden_sizes="32,32", **options)
    run = train_alone_and_with_kills(harl, words, total, KILLS)
    assert results(run) == results(harl.folder / "alone")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_the_moved_folder_resumes(harl, number):
    run = harl.folder / "run"
    process = harl.start("train", *small(num_env_steps=ENDLESS), "--run_dir", run)
    wait_until(lambda: checkpoints(run), process)
    process.send_signal(number)
    summary = json.loads(process.communicate()[0])
    assert (process.returncode, summary["status"]) == (128 + number, "interrupted")
    assert steps_saved(run) == summary["env_steps"] > 0

    moved = run.rename(harl.folder / "elsewhere")
    total = summary["env_steps"] + 700
    harl("resume", moved, "--num_env_steps", total, "--torch_threads", 1)
    harl("train", *small(num_env_steps=total), "--run_dir", "alone")
    assert results(moved) == results(harl.folder / "alone")


def test_a_finished_run_is_extended_or_left_as_it_is(harl):
    run = harl.folder / "run"
    harl("train", *small(num_env_steps=1000), "--run_dir", run)
    before = results(run)
    harl("resume", run)
    assert results(run) == before
    assert "at least the 1000" in harl.refuses("resume", run, "--num_env_steps", 500)
    assert "cannot change 'lr'" in harl.refuses("resume", run, "--lr", 0.1)

    harl("resume", run, "--num_env_steps", 2000)
    harl("train", *small(num_env_steps=2000), "--run_dir", "alone")
    assert results(run) == results(harl.folder / "alone")
    assert read_json(run / "config.json") == read_json(harl.folder / "alone/config.json")
    times = [line["wall_s"] for line in metrics(run)]
    assert times == sorted(times)


def test_a_damaged_checkpoint_is_reported_and_the_one_before_it_used(harl):
    run = harl.folder / "run"
    harl("train", *small(checkpoint_interval=3), "--run_dir", run)
    before = results(run)
    assert len(checkpoints(run)) == 3
    newest = checkpoints(run)[-1]
    damaged = bytearray(newest.read_bytes())
    damaged[-100] ^= 1
    newest.write_bytes(damaged)
    result = harl("resume", run)
    assert f"{newest.name}' is damaged" in result.stderr and "resuming at step 900" in result.stderr
    assert results(run) == before

    for file in checkpoints(run):
        file.write_bytes(b"")
    kept = contents(run)
    assert "no checkpoint can be read" in harl.refuses("resume", run)
    assert contents(run) == kept


def test_checkpoints_also_come_by_the_clock(harl):
    harl("train", *small(checkpoint_minutes=1e-9, keep_checkpoints=99), "--run_dir", "run")
    assert len(checkpoints(harl.folder / "run")) == 13


def test_two_processes_cannot_write_to_one_run(harl):
    run = harl.folder / "run"
    process = harl.start("train", *small(num_env_steps=ENDLESS), "--run_dir", run)
    try:
        wait_until(lambda: checkpoints(run), process)
        assert "another process" in harl.refuses("resume", run)
    finally:
        process.kill()
        process.communicate()


def test_a_full_disk_is_a_clear_error_and_harms_no_checkpoint(harl):
    run = harl.folder / "run"
    harl("train", *small(num_env_steps=1000), "--run_dir", run)
    saved = contents(run / "checkpoints"), contents(run / "models")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    result = harl("resume", run, "--num_env_steps", 2000, status=1, preexec_fn=limit_files)
    assert "cannot write" in result.stderr and "File too large" in result.stderr
    assert read_json(run / "summary.json")["status"] == "failed"
    assert (contents(run / "checkpoints"), contents(run / "models")) == saved

    harl("resume", run)
    harl("train", *small(num_env_steps=2000), "--run_dir", "alone")
    assert results(run) == results(harl.folder / "alone")


def test_a_run_that_diverges_stops_and_keeps_its_last_good_checkpoint(harl):
    run = harl.folder / "run"
    result = harl("train", *small(lr=1e30, fixed_order=True), "--run_dir", run, status=1)
    assert "the actor of agent_0 is" in result.stderr and "after 0 updates" in result.stderr
    assert read_json(run / "summary.json")["status"] == "failed"
    assert steps_saved(run) == 0
    assert harl.json("eval", run, "--json")["return_mean"] < 0


def test_weights_that_overflow_are_never_saved(harl):
    words = small(critic_lr=1e39, critic_epoch=1, checkpoint_interval=1, keep_checkpoints=1)
    assert "the weight critic_agent." in harl("train", *words, "--run_dir", "run", status=1).stderr
    assert steps_saved(harl.folder / "run") == 0


def test_an_edited_config_is_not_resumed(harl):
    run = harl.folder / "run"
    harl("train", *small(), "--run_dir", run)
    config = read_json(run / "config.json")
    config["algo_args"]["train"]["episode_length"] = 5
    (run / "config.json").write_text(json.dumps(config))
    before = contents(run)
    assert "algo_args.train.episode_length was '20' and is now '5'" in harl.refuses("resume", run)
    assert contents(run) == before


def test_linked_models_and_logs_cut_short_resume(harl):
    run = harl.folder / "run"
    harl("train", *small(), "--run_dir", run)
    (run / "models").symlink_to((run / "models").rename(harl.folder / "big disk"))
    for log in (run / "metrics.jsonl", *(run / "logs").iterdir()):
        os.truncate(log, log.stat().st_size - 9)
    assert harl("resume", run, "--num_env_steps", 1400).stderr.count("is shorter than") == 2
    assert [line["env_steps"] for line in metrics(run)][-2:] == [1000, 1400]
    assert [step for step, _ in events(run)["eval/return"]] == [500, 1000, 1400]
    harl("train", *small(num_env_steps=1400), "--run_dir", "alone")
    latest = "actor_agent0.safetensors"
    assert (
        contents(harl.folder / "big disk")[latest] == contents(harl.folder / "alone/models")[latest]
    )


def test_a_run_of_format_version_1_evaluates_and_resumes(harl, root):
    run = shutil.copytree(root / "tests/data/run_format_1", harl.folder / "run")
    expected = read_json(root / "tests/data/run_format_1.expected.json")
    evaluated = harl.json("eval", run, "--json")
    assert evaluated["return_mean"] == pytest.approx(expected["return_mean"], rel=1e-3)

    before = metrics(run)
    harl("resume", run, "--num_env_steps", expected["resumed"]["env_steps"])
    assert metrics(run)[: len(before)] == before
    # Another processor rounds otherwise, so the figures are compared and not the hash.
    for key, value in expected["resumed"].items():
        assert metrics(run)[-1][key] == pytest.approx(value, rel=1e-3, abs=1e-5), key
