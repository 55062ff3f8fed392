"""A classic program's run, as a GIF or as a page with a player."""

import base64
import html
import io
import json
from collections.abc import Sequence
from importlib.resources import files
from os import PathLike
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

from PIL.Image import Image

from rosenblatt.files import atomic_write
from rosenblatt.plot.animation_moons import moons_scene
from rosenblatt.plot.animation_scene import Scene, film
from rosenblatt.plot.animation_surface import surface_scene
from rosenblatt.screen import off_screen

if TYPE_CHECKING:
    from rosenblatt.classics import MoonsRun, MultiplicationRun

LAST_FRAME = 2500  # Milliseconds to take in the result before a GIF starts again.


@off_screen()
def animate(
    run: "MoonsRun | MultiplicationRun | Sequence[MultiplicationRun]", path: str | PathLike[str]
) -> None:
    """Write a run of `classics.moons` or `classics.multiply` as it learns, to a .gif or .html file.

    The page needs no other file and no network, and has play, pause and a step slider. A list of
    up to four multiplication runs is shown one above the other.
    """
    write = {".gif": _write_gif, ".html": _write_page}.get(Path(path).suffix.lower())
    if write is None:
        raise ValueError(f"An animation's file must end in .gif or .html, unlike {path}.")
    scene = _scene(run)
    with atomic_write(path) as temporary:
        write(scene, film(scene), temporary)


def _scene(run: Any) -> Scene:
    from rosenblatt.classics import MoonsRun, MultiplicationRun

    if isinstance(run, MoonsRun):
        return moons_scene(run)
    runs = run if isinstance(run, Sequence) else [run]
    if runs and all(isinstance(each, MultiplicationRun) for each in runs):
        return surface_scene(runs)
    raise ValueError(
        "Only a run of classics.moons, or one or more of classics.multiply, can be animated, "
        f"not this {type(run).__name__}."
    )


def _write_gif(scene: Scene, frames: list[Image], path: Path) -> None:
    durations = [scene.milliseconds] * (len(frames) - 1) + [LAST_FRAME]
    frames[0].save(path, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _write_page(scene: Scene, frames: list[Image], path: Path) -> None:
    shots = [
        {"caption": caption, "source": _address(frame)}
        for caption, frame in zip(scene.captions, frames, strict=True)
    ]
    template = Template(files("rosenblatt.plot").joinpath("animation.html").read_text("utf-8"))
    page = template.substitute(
        title=html.escape(scene.title),
        width=frames[0].width,
        height=frames[0].height,
        milliseconds=scene.milliseconds,
        frames=json.dumps(shots).replace("<", r"\u003c"),
    )
    path.write_text(page, "utf-8")


def _address(frame: Image) -> str:
    png = io.BytesIO()
    frame.save(png, "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
