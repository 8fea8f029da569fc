"""The decorators that give your own code a name, by which an option then chooses it.

`options` declares options of your own, each with a default that decides its type. They are then
checked, saved and swept as harl's are. A name can be defined again, as in a notebook.
"""

import contextlib
import functools
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import torch

from . import _core, _hooks
from ._arguments import plain
from ._definitions import define
from ._fingerprints import Fingerprint
from .errors import ConfigError
from .parts import Callback, OnPolicyBase, Part, ScriptInput, TeamUpdate

AgentKind = TypeVar("AgentKind", bound=type[OnPolicyBase])
UpdateKind = TypeVar("UpdateKind", bound=type[TeamUpdate])
CallbackKind = TypeVar("CallbackKind", bound=type[Callback])
Maker = TypeVar("Maker", bound=Callable[..., torch.nn.Module])
Script = TypeVar("Script", bound=Callable[[ScriptInput], object])
Defaults = Mapping[str, Any] | None


def register(kind: str, name: str, code: Any, defaults: str, like: str, hashed: str) -> None:
    about = (code.__doc__ or "Defined in Python.").strip().partition("\n")[0]
    if kind in ("agent", "team update"):
        hooks = functools.partial(
            _hooks.AgentHooks if kind == "agent" else _hooks.UpdateHooks, code
        )
        _core.register_algorithm(name, about, hashed, defaults, hooks, like, kind == "team update")
    elif kind == "callback":
        _core.register_callback(
            name, about, hashed, defaults, functools.partial(_hooks.CallbackHooks, code)
        )
    elif kind == "network":
        _core.register_network(
            name, about, hashed, defaults, functools.partial(_hooks.NetworkHooks, code)
        )
    else:
        _core.register_script(name, about, hashed, functools.partial(_hooks.ScriptHook, code))


def require_subclass(code: object, base: type[Part], method: str | None) -> None:
    if not isinstance(code, type) or not issubclass(code, base):
        raise TypeError(f"{code!r} must be a class that derives from pyharl.{base.__name__}")
    if method and getattr(code, method) is getattr(base, method):
        raise TypeError(f"{code.__name__} must define the method {method}")
    if base is Callback and (
        odd := [
            n
            for n in dir(code)
            if n.startswith("on_") and n not in dir(base) and callable(getattr(code, n))
        ]
    ):
        raise TypeError(
            f"{odd[0]} is never called; the hooks are on_batch, on_update and on_evaluation"
        )
    try:
        inspect.signature(code.__init__).bind(None)
    except TypeError:
        raise TypeError(
            f"{code.__name__}.__init__ must take no arguments; declare them as `options`, and read "
            "them from self.config"
        ) from None


def decorator(
    kind: str,
    name: str,
    options: Defaults,
    like: str = "",
    check: Callable[[Any], None] | None = None,
) -> Callable[[Any], Any]:
    if not isinstance(name, str):
        raise TypeError(f'give the {kind} a name: @pyharl.{kind.replace(" ", "_")}("mine")')
    if not isinstance(options, Mapping | None):
        raise TypeError("options must be a dict of names and their defaults")
    defaults = json.dumps(plain(options or {}, "options"))
    like = plain(like, "like")
    if not isinstance(like, str):
        raise ConfigError(f"like is {like!r}; it must name an algorithm")

    def decorate(code: Any) -> Any:
        if check:
            check(code)
        elif not callable(code):
            raise TypeError(f"the {kind} {name} must be callable, but is a {type(code).__name__}")
        elif isinstance(code, torch.nn.Module) and kind == "network":
            raise TypeError(
                "give a function or a class, since each actor needs a module of its own"
            )
        what, hashed = "algorithm" if like else kind, str(Fingerprint(code, with_values=False))
        define(f"the {what} {name.lower()}", register, kind, name, code, defaults, like, hashed)
        with contextlib.suppress(AttributeError):  # A built-in function takes none.
            code.registered_name = name
        return code

    return decorate


def agent(
    name: str, *, like: str = "happo", options: Defaults = None
) -> Callable[[AgentKind], AgentKind]:
    """Makes an `OnPolicyBase` the value `name` of `algo`, with the order of updates, the critic and
    the options of the algorithm `like`."""
    check = functools.partial(require_subclass, base=OnPolicyBase, method="loss")
    return decorator("agent", name, options, like, check)


def team_update(
    name: str, *, like: str = "happo", options: Defaults = None
) -> Callable[[UpdateKind], UpdateKind]:
    """Makes a `TeamUpdate` the value `name` of `algo`, with the actors, the critic and the options
    of the algorithm `like`, which may be one of yours."""
    check = functools.partial(require_subclass, base=TeamUpdate, method="run")
    return decorator("team update", name, options, like, check)


def callback(name: str, *, options: Defaults = None) -> Callable[[CallbackKind], CallbackKind]:
    """Makes a `Callback` one that the list `callbacks` can name."""
    check = functools.partial(require_subclass, base=Callback, method=None)
    return decorator("callback", name, options, check=check)


def network(name: str, *, options: Defaults = None) -> Callable[[Maker], Maker]:
    """Makes a function or a class the value `name` of `actor_network` and `critic_network`.

    It is given the width of the input, and a `NetworkSetup` if it has the parameter `setup`. Its
    module replaces the hidden layers: it maps [rows, inputs] to [rows, any width]. Images follow
    the values as further arguments. A module with the attribute `state_width` also takes its state
    last, and returns (features, next state).
    """
    return decorator("network", name, options)


def script(name: str) -> Callable[[Script], Script]:
    """Makes a function from a `ScriptInput` to an action a value of `scripted`. Threads call it for
    different environments in any order, so it keeps no state."""
    return decorator("script", name, None)
