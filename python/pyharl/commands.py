"""Clips, matches, sweeps and reports. Each runs the command of its name in this process."""

import base64
import html
import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core, _definitions, _start
from ._arguments import StrPath, as_path, as_words, checked, located, plain
from ._consoles import Quiet, Silent, console
from .errors import ConfigError

if TYPE_CHECKING:
    import pandas

#: The flags that take no value.
SWITCHES = ("best", "sampled", "json", "dry_run", "include_unfinished", "render", "match")


def run_command(
    name: str,
    operands: Iterable[StrPath],
    options: Mapping[str, Any],
    messages: Quiet | None,
    *for_jobs: str,
) -> str:
    paths = [located(operand) for operand in operands]
    words = [name.encode(), *(b"./" + path if path.startswith(b"-") else path for path in paths)]
    words += [f"--{key}".encode() for key in SWITCHES if options.get(key)]
    words += as_words({key: value for key, value in options.items() if key not in SWITCHES})
    return _core.command(words, _start.program(*for_jobs), messages)


def embedded(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@dataclass(frozen=True)
class Clip:
    """A GIF or an MP4 file, which a notebook plays."""

    file: Path
    return_mean: float
    #: The return, the length and the statistics of each episode.
    episodes: list[dict[str, float]] = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.file)

    def _repr_html_(self) -> str:
        content = self.file.read_bytes()
        if self.file.suffix.lower() == ".gif":
            return f'<img alt="A clip of the policy" src="{embedded("image/gif", content)}">'
        return (
            f'<video controls autoplay loop muted src="{embedded("video/mp4", content)}"></video>'
        )


def render(
    run: StrPath, out: StrPath | None = None, *, quiet: bool = False, **options: Any
) -> Clip:
    """Films a run's policy, as `harl render` does, into a .gif or .mp4 file.

    Without `out` it is a new temporary GIF. Options are `episodes`, `best`, `sampled`, `size`,
    `fps`, `speed`, and any that override the run's config.
    """
    if out is None:
        out = Path(tempfile.mkdtemp(prefix="pyharl-"), "clip.gif")
    file = Path(os.fsdecode(as_path(out))).absolute()
    given = {**options, "out": file, "json": True}
    result = json.loads(run_command("render", [run], given, console(quiet)))
    return Clip(file, result["return_mean"], result["episodes"])


@dataclass(frozen=True)
class Figure:
    """A notebook shows it."""

    svg: str = field(repr=False)

    def save(self, file: StrPath) -> None:
        """Writes it as SVG."""
        Path(file).write_text(self.svg, encoding="utf-8")

    def _repr_html_(self) -> str:
        return f'<img alt="A figure" src="{embedded("image/svg+xml", self.svg.encode())}">'


@dataclass(frozen=True)
class Report:
    """A page, and the folder of figures and tables beside it. A notebook shows the page."""

    page: Path

    @property
    def dir(self) -> Path:
        return self.page.with_name(f"{self.page.stem}_files")

    def figure(self, name: str = "curves-steps") -> Figure:
        """By the name of its file, such as "final" or "aggregates"."""
        return Figure(self._file(name, ".svg").read_text(encoding="utf-8"))

    def table(self, name: str = "final") -> "pandas.DataFrame":
        import pandas

        return pandas.read_csv(self._file(name, ".csv"))

    def _file(self, name: str, suffix: str) -> Path:
        files = {file.stem: file for file in sorted(self.dir.glob(f"*{suffix}"))}
        if name not in files:
            raise ConfigError(f"the report has no {name}{suffix}; it has {', '.join(files)}")
        return files[name]

    def __fspath__(self) -> str:
        return str(self.page)

    def _repr_html_(self) -> str:
        page = html.escape(self.page.read_text(encoding="utf-8"))
        return f'<iframe title="The report" srcdoc="{page}" width="100%" height="640"></iframe>'


def report(
    runs: StrPath | Iterable[StrPath], out: StrPath, *, quiet: bool = False, **options: Any
) -> Report:
    """Compares runs, or the runs in some folders, on the page `out`, as `harl report` does.

    Options are its flags, such as `episodes`, `metric`, `smooth` and `labels`.
    """
    page = Path(os.fsdecode(as_path(out))).absolute()
    given = {**options, "out": page}
    for key in ("formats", "group_by"):
        if isinstance(given.get(key), list | tuple):
            given[key] = ",".join(given[key])
    if isinstance(size := given.get("figure_size"), list | tuple):
        given["figure_size"] = "x".join(map(str, size))
    operands = [runs] if isinstance(runs, str | os.PathLike) else runs
    run_command("report", operands, given, console(quiet))
    return Report(page)


@dataclass(frozen=True)
class Match:
    """How every pair of some players has fared. A notebook shows the matrix."""

    #: What `harl match --json` prints.
    result: dict[str, Any] = field(repr=False)

    @property
    def ratings(self) -> dict[str, float]:
        return dict(zip(self.result["players"], self.result["ratings"], strict=True))

    def matrix(self, metric: str = "return") -> "pandas.DataFrame":
        """Each row's mean `return` or `win_rate`, against or beside each column."""
        import pandas

        known = [name for name in ("return", "win_rate") if name in self.result]
        if metric not in known:
            raise ConfigError(f"the match has no {metric!r}; it has {', '.join(known)}")
        names = self.result["players"]
        return pandas.DataFrame(self.result[metric]["mean"], index=names, columns=names)

    def _repr_html_(self) -> str:
        return str(self.matrix().to_html())


def match(players: StrPath | Iterable[StrPath], *, quiet: bool = False, **options: Any) -> Match:
    """Plays every pair of runs, past weights such as "RUN@STEP", and scripts, as `harl match` does.

    Options are `episodes`, `role`, `sampled`, `out` for a page, and any that override the first
    run's config.
    """
    operands = [players] if isinstance(players, str | os.PathLike) else players
    given = {**options, "json": True}
    return Match(json.loads(run_command("match", operands, given, console(quiet))))


def curve_of(run: Path, metric: str | None) -> Figure:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "curve.html")
        given = {"out": page, "episodes": 0, "formats": "svg", "include_unfinished": True}
        run_command("report", [run], {**given, "curve": metric} if metric else given, Silent())
        return Report(page).figure()


@dataclass(frozen=True)
class Sweep:
    """A sweep's folder, which `report` takes. A notebook shows its ranking."""

    dir: Path

    def ranking(self) -> "pandas.DataFrame":
        import pandas

        return pandas.read_csv(self.dir / "ranking.csv")

    def __fspath__(self) -> str:
        return str(self.dir)

    def _repr_html_(self) -> str:
        return str(self.ranking().to_html(index=False))


def with_whole_paths(value: Any, key: str = "") -> Any:
    """A sweep file's paths are relative to itself, and those of a dict to the current folder."""
    if isinstance(value, list):
        return [with_whole_paths(item, key) for item in value]
    if isinstance(value, dict) and key in ("", "blocks", "tasks"):
        return {name: with_whole_paths(item, name) for name, item in value.items()}
    if isinstance(value, str) and key in ("tasks", "config", "plugin"):
        before, mark, after = value.partition("{algo}")
        folder, name = os.path.split(before) if mark else (before, "")
        whole = os.path.abspath(os.fsdecode(located(folder or ".")))
        return os.path.join(whole, name + mark + after) if mark else whole
    return value


def with_callables(plan: Mapping[str, Any]) -> dict[str, Any]:
    """A task may be a callable that makes an environment, or have one as its `env`."""

    def task(given: Any) -> Any:
        own = {"env": given} if callable(given) else given
        if not isinstance(own, Mapping) or not callable(own.get("env")):
            return own
        options = checked(own)
        return {"name": options["callable"], **options}

    readers = {"tasks": task, "blocks": with_callables}
    return {
        key: list(map(readers[key], value))
        if key in readers and isinstance(value, list | tuple)
        else value
        for key, value in plan.items()
    }


def sweep(
    plan: StrPath | Mapping[str, Any], out: StrPath, *, quiet: bool = False, **options: Any
) -> Sweep:
    """Trains tasks x algorithms x settings x seeds in the folder `out`, as `harl sweep` does.

    `plan` is a sweep file, or its content. Options are `jobs`, `shard`, and any for every job. The
    jobs are processes of their own, and get what you have defined in this one. Called again, it
    finishes what is missing.
    """
    folder = Path(os.fsdecode(as_path(out))).absolute()
    if unfit := options.keys() & {"slurm", "dry_run"}:
        raise ConfigError(f"{min(unfit)} only prints, so it is for the command `harl sweep`")
    if isinstance(plan, Mapping) and "env" in options and not plan.keys() & {"tasks", "blocks"}:
        plan = {**plan, "tasks": [{"env": options.pop("env")}]}
    given = checked({**options, "out": folder})
    with tempfile.TemporaryDirectory() as temporary:
        if isinstance(plan, Mapping):
            content = json.dumps(with_whole_paths(plain(with_callables(plan), "the sweep")))
            plan = Path(temporary, f"{folder.name}.json")
            plan.write_text(content)
        definitions = Path(temporary, "definitions")
        _definitions.save(definitions)
        run_command("sweep", [plan], given, console(quiet), f"{_definitions.FLAG}={definitions}")
    return Sweep(folder)
