"""Gets pictures from an environment's own `render`."""

from __future__ import annotations

import inspect
import numbers
import os
import struct
import warnings
from typing import Any

from .adapters import Adapter, innermost
from .sources import make
from .spaces import np

MODE = "rgb_array"
#: The height, the width, and the seconds of a step or 0; see `draw` in python_environment.cpp.
HEADER = struct.Struct("=iid")


def allow_drawing_unseen() -> None:
    """Without a display, pyglet can draw through EGL. It decides that when it is imported."""
    if not os.environ.get("DISPLAY"):
        os.environ.setdefault("PYGLET_HEADLESS", "1")


def metadata(env: Any) -> dict[str, Any]:
    found = getattr(env, "metadata", None) or getattr(innermost(env), "metadata", None)
    return found if isinstance(found, dict) else {}


def waits_for_mode(adapter: Adapter, orders: dict[str, Any]) -> bool:
    """Whether it could draw pictures, and the config leaves it open if it does."""
    return MODE in metadata(adapter.env).get("render_modes", ()) and (
        "render_mode" not in orders["kwargs"]
    )


def make_with_mode(orders: dict[str, Any], seed: int) -> Adapter:
    if orders["source"] in ("factory", "pickled", "gymnasium"):
        try:
            return make({**orders, "kwargs": {**orders["kwargs"], "render_mode": MODE}}, seed)
        except TypeError as error:
            if "render_mode" not in str(error) and "takes no" not in str(error):
                raise
    return make(orders, seed)


def make_to_draw(orders: dict[str, Any], seed: int) -> Adapter:
    """Runs are trained without a `render_mode`, so it is passed or set here."""
    for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
        os.environ.setdefault(driver, "dummy")  # Else pygame looks for a display and a speaker.
    # Gymnasium's, for an environment that takes the mode only as an argument of `render`.
    warnings.filterwarnings("ignore", ".*is being initialised with render_mode")
    adapter = make_with_mode(orders, seed)
    adapter.is_drawn = True
    inner = innermost(adapter.env)
    if MODE in metadata(inner).get("render_modes", ()) and getattr(inner, "render_mode", 0) != MODE:
        inner.render_mode = MODE
    return adapter


def mode_parameter(env: Any) -> inspect.Parameter | None:
    """That of Gym before 0.26, which SMAC and many of HARL's environments have."""
    try:
        return inspect.signature(env.render).parameters.get("mode")
    except (AttributeError, ValueError):  # It has no `render`, or a compiled one.
        return None


def picture_of(adapter: Adapter) -> Any:
    env = adapter.env
    if not callable(getattr(env, "render", None)):
        return None
    has_mode = any(getattr(each, "render_mode", None) == MODE for each in (env, innermost(env)))
    if not has_mode and not adapter.is_drawn:
        return None
    if mode_parameter(env):
        return env.render(mode=MODE)
    # Gymnasium's wrappers pass no mode on, so lbforaging and rware would open a window.
    inner = mode_parameter(innermost(env))
    if inner and inner.default == "human":
        return innermost(env).render(mode=MODE)
    return env.render() if has_mode else None


def as_image(picture: Any) -> Any:
    """Bytes, as [height, width, 3 or 4]."""
    image = np.asarray(picture)
    if image.ndim == 2:
        image = np.stack([image] * 3, axis=-1)
    if image.ndim != 3 or image.shape[2] not in (3, 4):
        raise ValueError(f"render() gave the shape {image.shape}, not (height, width, 3)")
    if image.dtype == np.uint8:
        return image
    is_share = image.dtype.kind in "fb" and image.max() <= 1
    return np.clip(np.rint(image * (255.0 if is_share else 1.0)), 0, 255).astype(np.uint8)


def frame_of(adapter: Adapter) -> bytes:
    """Empty if the environment draws nothing."""
    picture = picture_of(adapter)
    if picture is None:
        return b""
    image = as_image(picture)
    rate = metadata(adapter.env).get("render_fps")
    seconds = 1 / float(rate) if isinstance(rate, numbers.Real) and float(rate) > 0 else 0
    colours = image[:, :, 2::-1] if adapter.draws_blue_first else image[:, :, :3]
    return HEADER.pack(*image.shape[:2], seconds) + bytes(colours.tobytes())
