"""From Python's arguments to the paths, JSON and words that the core takes."""

import itertools
import json
import math
import operator
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from ._callables import options_for
from ._start import PACKAGE
from .errors import ConfigError

StrPath = str | os.PathLike[str]
#: A config file, or its content.
Config = StrPath | Mapping[str, Any] | None
#: Whole numbers, or the command line's text, as "1-8".
Seeds = str | Iterable[int]

SHIPPED = PACKAGE / "share/harl"
#: The folders of the configs and the trained policies that come with the package.
CONFIGS = SHIPPED / "configs"
POLICIES = SHIPPED / "policies"


def as_path(path: StrPath) -> bytes:
    encoded = os.fsencode(os.path.expanduser(path))
    if not encoded or b"\0" in encoded:
        raise ConfigError(f"{os.fspath(path)!r} is not a path")
    return encoded


def located(path: StrPath) -> bytes:
    """One to read. "configs/..." and "policies/..." are shipped ones, unless they exist here."""
    given = Path(os.fsdecode(as_path(path)))
    is_shipped = given.parts[:1] in (("configs",), ("policies",)) and not os.path.lexists(given)
    return as_path(SHIPPED / given if is_shipped and os.path.exists(SHIPPED / given) else path)


def plain(value: Any, key: str, depth: int = 0) -> Any:
    """As JSON has it. NumPy's and torch's numbers and arrays count as Python's."""
    if depth > 64:
        raise ConfigError(f"{key} is nested too deeply, or holds itself")
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # The option's own check then names it.
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, torch.device):
        return str(value)
    if isinstance(value, Mapping):
        return {str(name): plain(part, key, depth + 1) for name, part in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(part, key, depth + 1) for part in value]
    if callable(value) and isinstance(
        name := getattr(value, "__dict__", {}).get("registered_name"), str
    ):
        return name
    advice = (
        "; give a class or a function of yours its decorator, such as @pyharl.callback"
        if callable(value)
        else ""
    )
    raise ConfigError(
        f"{key} holds a {type(value).__name__}, but an option is a number, text, a path, or a list "
        f"or dict of them{advice}"
    )


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """A callable `env` becomes the options that stand for it."""
    given = dict(options)
    env = given.get("env", "")
    if not isinstance(env, str):
        given.update(options_for(env))
    return {key: plain(value, key) for key, value in given.items()}


def as_json(options: Mapping[str, Any]) -> str:
    return json.dumps(checked(options))


def run_and_options(run: StrPath, options: Mapping[str, Any]) -> tuple[bytes, str]:
    """To resume it. A callable `env` stands for the run's own."""
    given, config = checked(options), Path(os.fsdecode(as_path(run)), "config.json")
    if not config.exists():
        config = config.with_name("seeds.json")
    if callable(options.get("env")):
        del given["env"]
        if config.is_file() and json.dumps(given["callable"]).encode() not in config.read_bytes():
            print("warning: env has other code or values than the run's own", file=sys.stderr)
    return as_path(run), json.dumps(given)


def merged(config: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, and whatever of the config they do not override."""

    def without(section: Mapping[str, Any], path: str) -> Iterator[tuple[str, Any]]:
        for key, value in section.items():
            is_section = isinstance(value, Mapping) and (
                key in ("main_args", "algo_args", "env_args") if not path else path == "algo_args."
            )
            if is_section:
                yield key, dict(without(value, f"{path}{key}."))
            elif not any(f".{path}{key}".endswith(f".{name}") for name in options):
                yield key, value

    return {**dict(without(config, "")), **options}


def config_and_options(config: Config, options: Mapping[str, Any]) -> tuple[bytes, str]:
    if isinstance(config, Mapping):
        if "format_version" in config:
            # As options, the code that it names would count as the user's own choice.
            raise ConfigError(
                "a dict with format_version may be a stranger's run; give the path of its "
                "config.json, or take that key out"
            )
        own = dict(config)
        base = located(own.pop("extends")) if "extends" in own else b""
        return base, as_json(merged(own, options))
    return b"" if config is None else located(config), as_json(options)


def as_seed_list(seeds: Seeds) -> str:
    if isinstance(seeds, str):
        listed = seeds
    else:
        try:
            # The core refuses far fewer than these, so an endless iterable need not be read on.
            listed = ",".join(str(operator.index(seed)) for seed in itertools.islice(seeds, 10**5))
        except TypeError:
            raise ConfigError(
                f'seeds is {seeds!r:.60}; it must be whole numbers, as range(1, 9) or "1-8"'
            ) from None
    if not listed:
        raise ConfigError("seeds is empty")
    return listed


def without_seed(config: Config) -> Config:
    """A dict's values count as options, but its seed gives way to `seeds` as a file's does."""
    if not isinstance(config, Mapping):
        return config
    overridden = dict.fromkeys(("seed", "seed_specify"))
    return {
        key: value for key, value in merged(config, overridden).items() if key not in overridden
    }


def as_words(options: Mapping[str, Any]) -> list[bytes]:
    words = []
    for key, value in checked(options).items():
        for each in value if key == "plugin" and isinstance(value, list) else [value]:
            word = f"--{key}={each if isinstance(each, str) else json.dumps(each)}"
            if "\0" in word:
                raise ConfigError(f"{key!r} holds a null character")
            words.append(os.fsencode(word))
    return words
