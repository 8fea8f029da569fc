import os
import struct

import numpy as np
import pytest
from PIL import Image, ImageSequence
from runs import contents, flags, read_json, results, small

TINY = flags(size=160, fps=5)


def frames(file):
    """A GIF's pictures, as [frame][row][column][colour]."""
    with Image.open(file) as gif:
        return np.array(
            [np.array(each.convert("RGB")) for each in ImageSequence.Iterator(gif)], int
        )


def seconds(file):
    with Image.open(file) as gif:
        return sum(each.info["duration"] for each in ImageSequence.Iterator(gif)) / 1000


def scenes(file):
    """Without the bar."""
    return frames(file)[:, 16:]


def bare():
    """No display, no PATH and no other variable."""
    return {"env": {}}


def one_update(**options):
    return flags(hidden_sizes=8, n_rollout_threads=1, episode_length=8, num_env_steps=8, **options)


def python_env(root, name):
    factory = f"{root}/tests/python_envs/pictures.py:{name}"
    return flags(
        env="pettingzoo", factory=factory, n_eval_rollout_threads=1, eval_episodes=1, workers=1
    )


@pytest.fixture
def theirs(root):
    return root / "tests/data/harl_run"


def test_the_episodes_are_those_of_eval(harl):
    words = small(use_recurrent_policy=True, use_obs_normalization=True, n_eval_rollout_threads=2)
    harl("train", *words, "--torch_threads", 1, "--run_dir", "run")
    before = contents(harl.folder / "run")
    means = []
    for choice in ([], ["--sampled", "--best"], ["--seed", 2, "--max_cycles", 7]):
        asked = ["run", "--json", "--episodes", 3, *choice]
        clip = harl.json("render", *asked, "--out", "a.mp4", *TINY)
        report = harl.json("eval", *asked)
        returns = [episode["return"] for episode in clip["episodes"]]
        assert clip["return_mean"] == report["return_mean"]
        assert np.std(returns, ddof=1) == pytest.approx(report["return_std"])
        means.append(clip["return_mean"])
    assert len(set(means)) == 3
    assert contents(harl.folder / "run") == before


def test_a_gif_of_harls_run_is_smooth_and_in_real_time(harl, theirs):
    clip = harl.json("render", theirs, "--out", "a.gif", "--size", 200, "--json", **bare())
    assert (
        clip["return_mean"] == harl.json("eval", theirs, "--episodes", 1, "--json")["return_mean"]
    )
    pictures = frames(harl.folder / "a.gif")
    assert pictures.shape[1:] == (clip["height"], 200, 3)
    assert seconds(harl.folder / "a.gif") == pytest.approx(2.5 + 1, abs=0.1)
    assert len(pictures) > 50  # There are only 25 steps.
    assert len(np.unique(pictures[0].reshape(-1, 3), axis=0)) > 30  # Edges are blended.
    assert (pictures[0, :14] != pictures[-1, :14]).any()  # The step and the return.
    assert os.listdir(harl.folder) == ["a.gif"]


def test_an_mp4_is_what_browsers_play(harl, theirs):
    clip = harl.json("render", theirs, "--out", "a.MP4", *flags(size="96x64", speed=5), "--json")
    data = (harl.folder / "a.MP4").read_bytes()

    def field(box, offset, form):
        return struct.unpack_from(form, data, data.index(box, data.index(b"stsd")) + 4 + offset)

    assert data[4:8] == b"ftyp"
    assert data.index(b"moov") < data.index(b"mdat")
    assert field(b"avc1", 24, ">HH") == (96, 64)
    assert field(b"avcC", 1, "B")[0] in (66, 77, 100)  # The profiles of 8-bit 4:2:0.
    assert field(b"stsz", 8, ">I")[0] == clip["frames"] == 8 + 12 + 18


@pytest.mark.parametrize(
    "task",
    [
        dict(env="smax", map_name="3m", max_steps=8),
        dict(env="mamujoco", scenario="HalfCheetah-v5", agent_conf="2x3", episode_limit=8),
        dict(env="gym", scenario="CartPole-v1"),
        dict(env="matrix_game"),
    ],
    ids=lambda task: task["env"],
)
def test_a_family_is_drawn_without_a_display(harl, task):
    harl("train", *one_update(use_eval=False, **task), "--run_dir", "run")
    harl("render", "run", "--out", "a.gif", "--sampled", *TINY, **bare())
    pictures = scenes(harl.folder / "a.gif")
    red, _, blue = pictures[0].transpose(2, 0, 1)
    assert pictures.mean() > 150
    assert (blue - red > 60).any() or task["env"] == "matrix_game"  # The first agent.
    assert (pictures[0] != pictures[-1]).any()


def test_a_python_environment_shows_its_own_frames(harl, root):
    for name, length in (("Modern", 4 / 5), ("Old", 4 / 10)):
        words = [*python_env(root, name), *one_update(use_render=True, render_episodes=1)]
        harl("train", *words, *flags(clip_format="gif", clip_size=80, clip_fps=10, run_dir=name))
        (file,) = (harl.folder / name / "clips").iterdir()
        pictures = frames(file)
        assert pictures.shape[1:3] == (14 + 60, 80)
        assert (pictures[:, 20, 40] == [255, 0, 0]).all()
        assert sorted(set(pictures[:, -5, 40, 2])) == [0, 60, 120, 180, 240]
        assert seconds(file) == pytest.approx(length + 1, abs=0.05)


def test_pettingzoo_draws_though_its_factory_takes_no_mode(harl, root, become_a_stranger):
    harl("train", *python_env(root, "spread"), *one_update(use_eval=False), "--run_dir", "run")
    become_a_stranger()
    assert "--trust_code" in harl.refuses("render", "run", "--out", "a.gif")
    harl("render", "run", "--out", "a.gif", "--trust_code", "true", *TINY)
    assert scenes(harl.folder / "a.gif")[0].std() > 10


def test_an_environment_that_draws_nothing_is_refused_before_training(harl, root):
    words = [*python_env(root, "Blind"), *one_update(save_clips=True)]
    assert "draws nothing" in harl.refuses("train", *words)
    assert os.listdir(harl.folder) == []


def test_use_render_renders_instead_of_training(harl, theirs):
    words = flags(use_render=True, model_dir=theirs / "models", render_episodes=2, clip_size=64)
    words = ["train", theirs / "config.json", *words, "--clip_fps", 2, "--log_dir", "out"]
    assert harl.json(*words, "--dry_run")["algo_args"]["render"]["use_render"]
    assert os.listdir(harl.folder) == []
    mean = harl.json("eval", theirs, "--episodes", 2, "--json")["return_mean"]
    for _ in range(2):
        result = harl(*words)
        assert "episode 2: return" in result.stdout
        assert f"mean return {mean:.3f}" in result.stdout
        assert "warning" not in result.stderr
    stem = "out/clips/simple_spread_v2-discrete-happo"
    assert sorted(contents(harl.folder)) == [f"{stem}-2.mp4", f"{stem}.mp4"]


def test_clips_during_training_change_nothing_else(harl):
    clips = flags(save_clips=True, clip_format="gif", clip_size=160, clip_fps=5)
    usual = dict(use_recurrent_policy=True, torch_threads=1, eval_interval=2)
    harl("train", *small(num_env_steps=400, **usual), "--run_dir", "plain")
    harl("train", *small(num_env_steps=200, **usual), *clips, "--run_dir", "filmed")
    harl("resume", "filmed", "--num_env_steps", 400)
    assert results(harl.folder / "filmed") == results(harl.folder / "plain")
    saved = contents(harl.folder / "filmed/clips")
    assert sorted(saved) == ["step-0000000200.gif", "step-0000000400.gif"]
    harl("render", "plain", "--out", "a.gif", *TINY)
    assert (harl.folder / "a.gif").read_bytes() == saved["step-0000000400.gif"]


def test_a_failed_clip_does_not_stop_the_run(harl, root):
    (harl.folder / "broken").touch()
    words = flags(hidden_sizes=8, n_rollout_threads=1, episode_length=8, num_env_steps=16)
    words += flags(eval_interval=1, save_clips=True, clip_size=64, run_dir="run")
    result = harl("train", *python_env(root, "Modern"), *words)
    assert result.stderr.count("warning: there is no clip of step") == 2
    assert "out of paint" in result.stderr
    assert read_json(harl.folder / "run/summary.json")["status"] == "finished"
    assert os.listdir(harl.folder / "run/clips") == []


def test_odd_names_are_only_names(harl, theirs):
    names = ["-x.gif", "a:b.mp4", "%d.gif", "$(c) 'd'.mp4"]
    for name in names:
        harl("render", theirs, "--out", name, *flags(size=64, fps=1))
    assert sorted(os.listdir(harl.folder)) == sorted(names)


def test_a_failed_encoder_leaves_the_older_clip(harl, theirs, tmp_path):
    encoder = tmp_path / "ffmpeg"
    encoder.write_text("#!/bin/sh\necho 'No space left on device' >&2\nexit 3\n")
    encoder.chmod(0o755)
    (harl.folder / "a.gif").write_text("older")
    result = harl("render", theirs, "--out", "a.gif", status=1, env={"HARL_FFMPEG": str(encoder)})
    assert "ffmpeg failed with status 3: No space left on device" in result.stderr
    result = harl("render", theirs, "--out", "a.gif", status=2, env={"HARL_FFMPEG": "nowhere"})
    assert "HARL_FFMPEG is 'nowhere'" in result.stderr
    assert contents(harl.folder) == {"a.gif": b"older"}


@pytest.mark.parametrize(
    ("words", "part"),
    [
        ("", "--out FILE.gif or --out FILE.mp4 is missing"),
        ("--out a.avi", "must end in .gif or .mp4"),
        ("--out missing/a.gif", "No such file"),
        ("--out folder.gif", "is not a file"),
        ("--out a.gif --episodes 0", "at least 1"),
        ("--out a.gif --size 10x10", "64"),
        ("--out a.gif --size 64x64x64", "a width and a height"),
        ("--out a.mp4 --size 101", "must be even"),
        ("--out a.gif --fps 60", "at most 50"),
        ("--out a.gif --best", "no best weights"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(harl, theirs, words, part):
    (harl.folder / "folder.gif").mkdir()
    assert part in harl.refuses("render", theirs, *words.split())
    assert os.listdir(harl.folder) == ["folder.gif"]
