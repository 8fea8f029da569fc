import numpy as np
import pytest
from exports import python_game
from runs import contents, flags, small
from safetensors.numpy import load_file


def test_a_recording_holds_the_episodes_that_eval_reports(harl):
    tiny = flags(hidden_sizes=8, n_rollout_threads=2, episode_length=10, num_env_steps=20)
    harl("train", "--env", "gym", "--algo", "ppo", *tiny, "--run_dir", "run")
    words = ["eval", "run", "--json", "--sampled", *flags(episodes=23, n_eval_rollout_threads=7)]
    report = harl.json(*words, "--record", "two", "--torch_threads", 2)
    assert report == harl.json(*words) == harl.json(*words, "--record", "one", "--torch_threads", 1)
    assert (harl.folder / "one").read_bytes() == (harl.folder / "two").read_bytes()

    steps = load_file(harl.folder / "one")
    lengths, starts = steps["episode_length"], np.flatnonzero(steps["episode_start"])
    assert len(lengths) == 23 and len(set(lengths)) > 5
    assert list(starts) == [0, *np.cumsum(lengths)[:-1]]
    returns = np.add.reduceat(steps["agent_0/reward"], starts)
    assert returns.mean() == pytest.approx(report["return_mean"])
    assert returns.std(ddof=1) == pytest.approx(report["return_std"])
    assert not steps["episode_truncated"].any()
    # An action is on the row of the observation that it answers: the cart speeds up its way.
    within = steps["episode_start"][1:] == 0
    faster = np.diff(steps["agent_0/obs"][:, 1]) > 0
    assert (faster == steps["agent_0/action"][:-1])[within].all()


def test_a_recording_has_every_kind_of_space_and_tells_who_was_alive(harl):
    tiny = flags(hidden_sizes=8, n_rollout_threads=2, episode_length=10, num_env_steps=20)
    tiny += flags(action_scaling=False)  # So that the pilot's samples pass its narrow bounds.
    harl("train", *flags(**python_game("Arena")), *tiny, "--use_eval", 0, "--run_dir", "run")
    harl("eval", "run", "--sampled", "--episodes", 12, "--record", "steps", "--trust_code", 1)
    steps = load_file(harl.folder / "steps")
    time = np.concatenate([np.arange(length) for length in steps["episode_length"]])
    assert (steps["mortal/active"] == (time < 2)).all()
    assert (steps["late/active"] == (time >= 3)).all()
    assert (steps["episode_truncated"] == (steps["episode_length"] % 2 == 0)).all()
    assert (steps["scout/available_actions"][:, 0] == time % 2).all()
    assert (steps["late/obs.0"][time < 3] == -1).all()
    assert np.abs(steps["pilot/action"]).max() == np.float32(0.1)
    for name, dtype, shape in [
        ("scout/obs.picture", np.uint8, (4, 5, 3)),
        ("scout/obs.kind", np.int64, ()),
        ("scout/action", np.int64, (2,)),
        ("late/obs.1", np.int64, (2,)),
        ("pilot/obs", np.float32, (4,)),
    ]:
        assert (steps[name].dtype, steps[name].shape) == (dtype, (len(time), *shape))


def test_a_recording_needs_a_new_file(harl):
    harl("train", *small(num_env_steps=100), "--run_dir", "run")
    before = contents(harl.folder)
    for file, reason in [
        ("run/config.json", "exists already"),
        ("absent/steps", "folder is missing"),
        ("run/", "not a file's name"),
        ("", "not a file's name"),
    ]:
        assert reason in harl.refuses("eval", "run", "--record", file)
    assert contents(harl.folder) == before
