import shutil

import numpy as np
import pytest
from exports import python_game
from runs import checkpoints, flags, metrics, small
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator
from tensorboard.util.tensor_util import make_ndarray


def histograms(run):
    """Each tag's histograms by step, as TensorBoard reads them."""
    reader = event_accumulator.EventAccumulator(str(run / "logs"), {"histograms": 0}).Reload()
    return {
        tag: [(event.step, event.histogram_value) for event in reader.Histograms(tag)]
        for tag in reader.Tags()["histograms"]
    }


def drawn(run, tag):
    """The rows (left, right, count) that TensorBoard's dashboard gets for the last step."""
    reader = plugin_event_accumulator.EventAccumulator(str(run / "logs")).Reload()
    return make_ndarray(reader.Tensors(tag)[-1].tensor_proto).tolist()


def test_a_discrete_action_has_a_bucket_for_each_choice(harl):
    harl("train", *small(scripted='{"agent_1": [1, 3, 3, 3, 3]}'), "--run_dir", "run")
    run = harl.folder / "run"
    read = histograms(run)
    assert read.keys() == {f"actions/agent_{index}" for index in range(3)}
    assert [step for step, _ in read["actions/agent_0"]] == [x["env_steps"] for x in metrics(run)]
    assert all(sum(x.bucket) == x.num == 100 for _, x in read["actions/agent_0"])
    _, last = read["actions/agent_1"][-1]
    assert last.bucket_limit == [0.5, 1.5, 2.5, 3.5, 4.5]
    assert (last.bucket, last.sum, last.sum_squares) == ([0, 20, 0, 80, 0], 260, 740)
    assert drawn(run, "actions/agent_1") == [[0.5, 1.5, 20], [1.5, 2.5, 0], [2.5, 3.5, 80]]


def test_a_box_has_fixed_buckets_between_its_bounds(harl):
    script = '{"agent_1": [[0, 0.26, 1, 0.5, 0.99]]}'
    harl("train", *small(continuous_actions=True, scripted=script), "--run_dir", "run")
    read = histograms(harl.folder / "run")
    assert len(read) == 15
    for dimension, bucket in enumerate([0, 5, 19, 10, 19]):
        _, last = read[f"actions/agent_1/{dimension}"][-1]
        assert last.bucket_limit == pytest.approx(np.linspace(0.05, 1, 20))
        assert last.bucket == [100 * (index == bucket) for index in range(20)]
    _, sampled = read["actions/agent_0/0"][0]
    assert sampled.num == 100 and sampled.bucket[0] > 30  # Half the samples are clipped to 0.
    assert 0 < sampled.sum < 100


def test_only_living_steps_count(harl):
    """Agent 1 lives for two steps of four, so rollouts start with it alive and dead in turn."""
    sizes = flags(n_rollout_threads=3, episode_length=6, num_env_steps=72, log_interval=1)
    harl("train", *flags(**python_game("HarlGame")), *sizes, "--use_eval", 0, "--run_dir", "run")
    first, second = histograms(harl.folder / "run").values()
    assert [x.num for _, x in first] == [18] * 4
    assert [x.num for _, x in second] == [12, 6, 12, 6]
    assert all(x.bucket[0] == 0 for _, x in second)  # Its only action once it is dead.


def test_each_part_has_a_histogram_once_its_agent_has_acted(harl):
    sizes = flags(n_rollout_threads=2, episode_length=2, num_env_steps=8, log_interval=1)
    harl("train", *flags(**python_game("Arena")), *sizes, "--use_eval", 0, "--run_dir", "run")
    read = histograms(harl.folder / "run")
    assert {tag[8:]: [(t, len(x.bucket)) for t, x in pairs] for tag, pairs in read.items()} == {
        "scout/0": [(4, 2), (8, 2)],
        "scout/1": [(4, 3), (8, 3)],
        "mortal": [(4, 3)],
        "late/0": [(8, 2)],
        "late/1": [(8, 2)],
        "pilot/0": [(4, 20), (8, 20)],
        "pilot/1": [(4, 20), (8, 20)],
    }


def test_a_resumed_run_has_the_same_histograms(harl):
    words = flags(env="smax", map_name="3m", hidden_sizes=8, n_rollout_threads=4, episode_length=7)
    words += flags(num_env_steps=280, log_interval=1, checkpoint_interval=3, use_eval=False)
    harl("train", *words, "--run_dir", "whole")
    run = shutil.copytree(harl.folder / "whole", harl.folder / "run")
    for later in checkpoints(run)[1:]:  # As if it was killed before it wrote them.
        later.unlink()
    assert "resuming at step 168" in harl("resume", "run").stderr
    read = histograms(run)
    assert read == histograms(harl.folder / "whole")
    assert [step for step, _ in read["actions/ally_0"]] == list(range(28, 281, 28))
