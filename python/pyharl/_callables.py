"""An environment that is given as a callable."""

import base64
import functools
import hashlib
import inspect
import json
import pickle
import uuid
from collections.abc import Callable

from . import _core, _definitions
from ._batches import BatchHost
from ._fingerprints import Fingerprint
from .errors import ConfigError


def label(make: object) -> str:
    """Reports take runs with one label for runs of one task."""
    inner = make.func if isinstance(make, functools.partial) else make
    name = getattr(inner, "__name__", type(inner).__name__).strip("<>")
    return f"{name}-{Fingerprint(make, with_values=True)}"


class LiveCallable:
    """That of a batch is not copied, so what it uses may have changed when an old run is opened."""

    def __init__(self, make: Callable[..., object]) -> None:
        self.make = make
        self.settle()

    def settle(self) -> None:
        """What the environment has changed itself is no other task."""
        self.label = label(self.make)

    def host(self, config: _core.Config, orders: str) -> BatchHost:
        if label(self.make) != self.label:
            raise ConfigError(
                "the values that the run's batched callable uses have changed since; give it "
                "again as env=, or bind them with functools.partial"
            )
        return BatchHost(self.make, orders, self.settle)


def takes_num_envs(make: Callable[..., object]) -> bool:
    try:
        return "num_envs" in inspect.signature(make).parameters
    except ValueError:  # It is compiled, and shows no signature.
        return False


def provide_batched(identity: str, make: Callable[..., object]) -> None:
    _core.provide_batched(f"callable {identity}", LiveCallable(make).host)


def provide_pickled(identity: str, payload: bytes) -> None:
    arguments = {"pickle": base64.b64encode(payload).decode()}
    _core.provide_pickled(f"callable {identity}", json.dumps(arguments))


def options_for(make: object) -> dict[str, str]:
    """Makes the callable known to the core, and returns the options that choose it."""
    if not callable(make):
        raise ConfigError(
            f"env is a {type(make).__name__}, but it must be a family's name or a callable that "
            "makes an environment, since a run needs many copies: env=lambda: ..."
        )
    name = label(make)
    if takes_num_envs(make):
        identity = uuid.uuid4().hex[:16]
        _definitions.define(f"the environment {name}", provide_batched, identity, make)
    else:
        try:
            payload = pickle.dumps((_definitions.search_path(), _definitions.dumps(make)))
        except Exception as error:
            raise ConfigError(
                f"env cannot be sent to the worker processes ({error}); have the callable create "
                "that object itself, in place of using one from outside"
            ) from error
        identity = hashlib.sha256(payload).hexdigest()[:16]
        _definitions.define(f"the environment {name}", provide_pickled, identity, payload)
    return {"env": "callable", "callable": name, "callable_id": identity}
