import gc
import threading

import pytest
import torch
from small import ROLLOUT, pyharl, train, trainer, weights


def finish(own, change=lambda rollout: None):
    with own:
        while not own.finished:
            change(own.collect())
            own.update()
        return own.weights_sha256


def test_the_loop_gives_the_weights_of_train_also_across_a_save():
    expected = weights(train())
    assert finish(trainer()) == expected
    with trainer() as first:
        first.collect()
        assert first.update()["critic/value_loss"] > 0
        assert (first.updates, first.total_updates, first.env_steps) == (1, 4, ROLLOUT)
        assert first.evaluate()["episode_length"] == 25
        assert first.save("run").metrics().empty
    assert finish(pyharl.Trainer.resume("run")) == expected


def test_a_rollout_holds_what_was_played():
    with trainer(episode_length=30) as own:
        rollout = own.collect()
        seen, actions = rollout.observations["agent_1"], rollout.actions["agent_1"]
        assert (seen.shape, actions.shape) == ((30, 4, 18), (30, 4, 1))
        assert torch.equal(rollout.states["agent_1"][..., 18:36], seen)
        assert rollout.ended["agent_1"].nonzero()[:, 0].tolist() == [24] * 4
        assert torch.equal(rollout.truncated["agent_1"], rollout.ended["agent_1"])
        following = rollout.next_observations["agent_1"]
        assert torch.equal(following[:24], seen[1:25]) and not torch.equal(following[24], seen[25])
        assert rollout.available_actions["agent_1"] is None and rollout.images["agent_1"] == []
        assert rollout.log_probs["agent_1"].exp().mean() == pytest.approx(0.2, abs=0.01)
        total = sum(rewards[:25].sum() for rewards in rollout.rewards.values()) / 4
        assert own.take_episode_metrics()["return"] == pytest.approx(total.item())


def test_its_tensors_share_the_memory_that_is_learnt_from():
    def in_place(rollout):
        assert rollout.rewards["agent_0"].data_ptr() == rollout.rewards["agent_0"].data_ptr()
        rollout.rewards["agent_0"] += rollout.actions["agent_0"][..., 0]

    def added(rollout):
        rollout.add_rewards("agent_0", rollout.actions["agent_0"][..., 0])

    assert finish(trainer(), in_place) == finish(trainer(), added) != finish(trainer())


def test_a_rollout_ends_with_its_update_and_no_tensor_dangles():
    own = trainer(n_rollout_threads=400, num_env_steps=10**5)  # Large enough to be unmapped.
    rollout = own.collect()
    view = rollout.observations["agent_0"][5].numpy()
    copy = view.copy()
    own.update()
    own.close()
    for read in (
        lambda: rollout.rewards["agent_0"],
        lambda: rollout.add_rewards("agent_0", torch.ones(1)),
    ):
        with pytest.raises(pyharl.ConfigError, match="only between collect"):
            read()
    del own
    gc.collect()
    assert (view == copy).all()


def test_calls_out_of_turn_do_no_harm():
    own = trainer()
    with pytest.raises(pyharl.ConfigError, match="must come after collect"):
        own.update()
    rollout = own.collect()
    for call in (own.collect, own.evaluate, lambda: own.save("run")):
        with pytest.raises(pyharl.ConfigError, match="must wait for update"):
            call()
    for bonus, error in (
        (torch.ones(4, 25), pyharl.ConfigError),
        (torch.full((25, 4), torch.nan), pyharl.ConfigError),
        (torch.ones(25, 4, device="meta"), TypeError),
        (torch.ones(25, 4).to_sparse(), TypeError),
        ([1.0], TypeError),
    ):
        with pytest.raises(error):
            rollout.add_rewards("agent_0", bonus)
    with pytest.raises(KeyError, match="agent_0, agent_1, agent_2"):
        rollout.rewards[0]
    actions = rollout.actions["agent_2"]
    kept, actions[3, 1] = actions[3, 1].item(), 1e9
    with pytest.raises(pyharl.RunError, match="no action of Discrete"):
        own.update()
    actions[3, 1] = kept
    own.update()
    assert finish(own) == weights(train())
    own.close()
    for call in (own.collect, own.update, own.evaluate, lambda: own.finished):
        with pytest.raises(pyharl.ConfigError, match="the trainer is closed"):
            call()


def test_a_second_thread_and_a_callback_cannot_use_a_trainer_at_work():
    errors = []

    def attempt(call):
        try:
            call()
        except Exception as error:
            errors.append(f"{type(error).__name__}: {error}")

    @pyharl.callback("meddles")
    class Meddles(pyharl.Callback):
        def on_batch(self, rollout, progress):
            attempt(own.close)
            for call in (own.close, own.collect, lambda: rollout.rewards["agent_0"], train):
                thread = threading.Thread(target=attempt, args=[call])
                thread.start()
                thread.join()

    own = trainer(callbacks=["meddles"], num_env_steps=ROLLOUT)
    assert finish(own) == weights(train(num_env_steps=ROLLOUT))
    assert errors[0] == "ConfigError: it cannot be used from code that it is calling"
    assert [e.startswith("RunError: pyharl is at work on another") for e in errors[1:]] == [
        True
    ] * 4
