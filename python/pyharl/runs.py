"""Whole runs, with the run folders of the command line."""

import contextlib
import html
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from . import _core
from ._arguments import (
    Config,
    Seeds,
    StrPath,
    as_json,
    as_path,
    as_seed_list,
    config_and_options,
    located,
    run_and_options,
    without_seed,
)
from ._consoles import console
from .commands import Figure, curve_of
from .errors import ConfigError, RunError

if TYPE_CHECKING:
    import pandas


class Run:
    """A run folder. It serves wherever a path does, and a notebook shows its curve."""

    def __init__(self, folder: StrPath) -> None:
        self.dir = Path(os.fsdecode(located(folder))).absolute()
        if not (self.dir / "config.json").is_file():
            raise ConfigError(f"{str(self.dir)!r} is not a run folder; it has no config.json")

    @property
    def config(self) -> dict[str, Any]:
        """Every option, nested as in a config file."""
        return dict(json.loads((self.dir / "config.json").read_bytes()))

    @property
    def summary(self) -> dict[str, Any]:
        """Its `status`, `env_steps`, `eval_return` and so on; empty while it is training."""
        file = self.dir / "summary.json"
        return dict(json.loads(file.read_bytes())) if file.exists() else {}

    def metrics(self) -> "pandas.DataFrame":
        """A row for each logged step, with the columns `env_steps`, `wall_s` and one for each
        metric. A metric is NaN where it was not logged."""
        import pandas  # It takes longer to import than all the rest.

        file = self.dir / "metrics.jsonl"
        # What follows the last newline is still being written.
        lines = file.read_bytes().split(b"\n")[:-1] if file.exists() else []
        rows = [json.loads(line) for line in lines]
        frame = pandas.DataFrame(rows or {"env_steps": [], "wall_s": []}, dtype=float)
        return frame.astype({"env_steps": "int64"})

    def curve(self, metric: str | None = None) -> Figure:
        """A logged metric over the steps; by default, the return."""
        return curve_of(self.dir, metric)

    def __fspath__(self) -> str:
        return str(self.dir)

    def __repr__(self) -> str:
        return f"Run({str(self.dir)!r})"

    def _repr_html_(self) -> str:
        summary = self.summary
        facts = [summary.get("status", "unfinished"), f"{summary.get('env_steps', 0):,} steps"]
        if summary.get("eval_return") is not None:
            facts.append(f"return {summary['eval_return']:.2f}")
        page = f"<p><code>{html.escape(str(self.dir))}</code>: {html.escape(', '.join(facts))}</p>"
        with contextlib.suppress(ConfigError, RunError):  # It may have logged nothing.
            page += self.curve()._repr_html_()
        return page


class Runs(Mapping[int, Run]):
    """The folder of several seeds, and each seed's run. It serves wherever a path does."""

    def __init__(self, folder: StrPath) -> None:
        self.dir = Path(os.fsdecode(as_path(folder))).absolute()
        if not (self.dir / "seeds.json").is_file():
            raise ConfigError(f"{str(self.dir)!r} is not a folder of seeds; it has no seeds.json")
        self._seeds: list[int] = json.loads((self.dir / "seeds.json").read_bytes())["seeds"]

    def __getitem__(self, seed: int) -> Run:
        if seed not in self._seeds:
            raise KeyError(seed)
        return Run(self.dir / f"seed-{seed:05}")

    def __iter__(self) -> Iterator[int]:
        return iter(self._seeds)

    def __len__(self) -> int:
        return len(self._seeds)

    def __fspath__(self) -> str:
        return str(self.dir)

    def __repr__(self) -> str:
        return f"Runs({str(self.dir)!r})"


@overload
def train(
    config: Config = None,
    *,
    seeds: None = None,
    run_dir: StrPath | None = None,
    quiet: bool = False,
    **options: Any,
) -> Run: ...
@overload
def train(
    config: Config = None,
    *,
    seeds: Seeds,
    run_dir: StrPath | None = None,
    quiet: bool = False,
    **options: Any,
) -> Runs: ...
def train(
    config: Config = None,
    *,
    seeds: Seeds | None = None,
    run_dir: StrPath | None = None,
    quiet: bool = False,
    **options: Any,
) -> Run | Runs:
    """Trains, as `harl train` does.

    `run_dir` must be missing or empty; without one, a new folder is made below `log_dir`. `env` may
    be a callable that makes an environment. `quiet` leaves only warnings. An interrupt saves the
    run, and then raises KeyboardInterrupt.

    `seeds` trains those seeds at once. If any fails, a RunError follows once the others have ended.
    """
    if "dry_run" in options:
        raise ConfigError("for a dry run, call pyharl.check")
    folder = b"" if run_dir is None else as_path(run_dir)
    result = start(config, options, seeds, folder, is_dry=False, quiet=quiet)
    written = result["run_dir"] if run_dir is None else run_dir
    return Run(written) if seeds is None else Runs(written)


def check(config: Config = None, *, seeds: Seeds | None = None, **options: Any) -> dict[str, Any]:
    """Checks all that `train` would, writes nothing, and returns the resolved config; with `seeds`,
    that of the lowest."""
    result = start(config, options, seeds, b"", is_dry=True, quiet=True)
    return result if seeds is None else dict(result["config"])


def start(
    config: Config,
    options: Mapping[str, Any],
    seeds: Seeds | None,
    folder: bytes,
    *,
    is_dry: bool,
    quiet: bool,
) -> dict[str, Any]:
    listed = "" if seeds is None else as_seed_list(seeds)
    given = config_and_options(without_seed(config) if listed else config, options)
    return dict(json.loads(_core.train(*given, folder, is_dry, listed, console(quiet))))


@overload
def resume(run: Run, *, quiet: bool = False, **options: Any) -> Run: ...
@overload
def resume(run: Runs, *, quiet: bool = False, **options: Any) -> Runs: ...
@overload
def resume(run: StrPath, *, quiet: bool = False, **options: Any) -> Run | Runs: ...
def resume(run: StrPath, *, quiet: bool = False, **options: Any) -> Run | Runs:
    """Carries a run, or a folder's seeds, on exactly from the newest checkpoint; `num_env_steps`
    extends it."""
    result = json.loads(_core.resume(*run_and_options(run, options), console(quiet)))
    return Runs(run) if "runs" in result else Run(run)


def evaluate(
    run: StrPath,
    *,
    episodes: int = 100,
    best: bool = False,
    sampled: bool = False,
    quiet: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Plays new episodes, and returns what `harl eval --json` prints, such as "return_mean".

    `best` takes the weights of the best evaluation, and `sampled` samples the actions. Options
    override the run's config.
    """
    given = as_json({"eval_episodes": episodes, **options})
    return dict(json.loads(_core.evaluate(located(run), best, sampled, given, console(quiet))))
