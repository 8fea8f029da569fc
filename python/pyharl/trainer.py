"""Training a step at a time."""

from typing import Any, Self

from . import _core
from ._arguments import Config, StrPath, as_path, config_and_options, run_and_options
from .rollout import Rollout
from .runs import Run
from .spaces import Task, read_task


class Trainer:
    """A run in memory: call `collect` and `update` in turn. Left unchanged, its rollouts lead to
    the weights of `train`. It evaluates and saves only when you ask.

    A call out of turn is a ConfigError, and does no harm. After an error inside `collect` or
    `update` it cannot go on, and you resume from the last save.
    """

    #: The agents and their spaces.
    task: Task

    def __init__(self, config: Config = None, **options: Any) -> None:
        self._open(_core.Trainer(*config_and_options(config, options), False))

    @classmethod
    def resume(cls, run: StrPath, **options: Any) -> Self:
        """Goes on exactly from the newest checkpoint of a run folder."""
        trainer = cls.__new__(cls)
        trainer._open(_core.Trainer(*run_and_options(run, options), True))
        return trainer

    def _open(self, core: _core.Trainer) -> None:
        self._core = core
        self.task = read_task(core.task())

    def collect(self) -> Rollout:
        """Plays one rollout, which you can read and change until `update`."""
        return Rollout(self._core.collect(), self.task)

    def update(self) -> dict[str, float]:
        """Learns from that rollout, and returns the metrics of the actors and the critics."""
        return self._core.update()

    def evaluate(self) -> dict[str, float]:
        """The means over `eval_episodes` episodes, such as "return"."""
        return self._core.evaluate()

    def take_episode_metrics(self) -> dict[str, float]:
        """The same for the training episodes that have ended since the last call, if any have."""
        return self._core.take_episode_metrics()

    def save(self, run_dir: StrPath) -> Run:
        """Writes a run folder, without logs. It must be missing or empty, or be the one that this
        trainer was resumed from or last saved to, which stays locked until `close`."""
        self._core.save(as_path(run_dir))
        return Run(run_dir)

    def close(self) -> None:
        """Ends its threads and worker processes, and unlocks its folder."""
        self._core.close()

    @property
    def updates(self) -> int:
        return self._core.progress()[0]

    @property
    def total_updates(self) -> int:
        """Those that `num_env_steps` asks for."""
        return self._core.progress()[1]

    @property
    def env_steps(self) -> int:
        return self._core.progress()[2]

    @property
    def finished(self) -> bool:
        """Whether it has made them all, or a callback has stopped it."""
        return self._core.progress()[3]

    @property
    def weights_sha256(self) -> str:
        """As in a run's summary."""
        return self._core.weights_sha256()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
