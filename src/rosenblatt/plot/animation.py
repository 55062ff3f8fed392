"""A model as it learns: a player for a notebook, a page with that player, or a GIF."""

import base64
import html
import io
import json
from dataclasses import dataclass
from importlib.resources import files
from os import PathLike
from pathlib import Path
from string import Template
from typing import Any

from PIL.Image import Image

from rosenblatt.files import atomic_write
from rosenblatt.plot.animation_runs import scenes_of
from rosenblatt.plot.animation_scene import Scene, film
from rosenblatt.screen import off_screen

LAST_FRAME = 2500  # Milliseconds to take in the result of a scene.
CONTROLS = 0.12  # The height of a player's title and controls, as a share of its width.


@dataclass(frozen=True, repr=False)
class Player:
    """An animation that a notebook shows."""

    title: str
    page: str
    aspect: float
    """Its width over its height."""

    def _repr_html_(self) -> str:
        # In a frame of its own, a player shares no name, style or key press with the notebook.
        return (
            f'<iframe title="{html.escape(self.title)}" sandbox="allow-scripts" '
            f'style="width: 100%; aspect-ratio: {self.aspect:.3f}; max-height: 90vh; border: 0" '
            f'srcdoc="{html.escape(self.page)}"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<{self.title}: it plays in a notebook. Elsewhere, give plot.animate a path.>"


@off_screen()
def animate(
    run: Any, path: str | PathLike[str] | None = None, *, X: Any = None, y: Any = None
) -> Player | None:
    """Show a model as it learns: in a notebook, or else in the .gif or .html file at `path`.

    `run` is a `Perceptron` or a `SquareNetwork` of two columns that recorded its weights, with the
    X and y that it was fitted on (a `Perceptron` remembers them); or a study's replay; or a run
    of `classics`. A list of up to four square networks or their runs is shown one above the other.

    The page needs no other file and no network, and has play, pause and a step slider.
    """
    if path is None:
        scenes = scenes_of(run, X, y)
        frames = film(*scenes)
        aspect = 1 / (frames[0].height / frames[0].width + CONTROLS)
        return Player(scenes[0].title, _page(scenes, frames), aspect)
    if not isinstance(path, str | PathLike):
        raise ValueError("The second argument is a path. Name the rows: animate(model, X=X, y=y).")
    write = {".gif": _write_gif, ".html": _write_page}.get(Path(path).suffix.lower())
    if write is None:
        raise ValueError(f"An animation's file must end in .gif or .html, unlike {path}.")
    scenes = scenes_of(run, X, y)
    with atomic_write(path) as temporary:
        write(scenes, film(*scenes), temporary)
    return None


def _write_gif(scenes: list[Scene], frames: list[Image], path: Path) -> None:
    durations = _durations(scenes)
    frames[0].save(path, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _write_page(scenes: list[Scene], frames: list[Image], path: Path) -> None:
    path.write_text(_page(scenes, frames), "utf-8")


def _page(scenes: list[Scene], frames: list[Image]) -> str:
    captions = [caption for scene in scenes for caption in scene.captions]
    shots = [
        {"caption": caption, "milliseconds": duration, "source": _address(frame)}
        for caption, duration, frame in zip(captions, _durations(scenes), frames, strict=True)
    ]
    template = Template(files("rosenblatt.plot").joinpath("animation.html").read_text("utf-8"))
    return template.substitute(
        title=html.escape(scenes[0].title),
        frames=json.dumps(shots).replace("<", r"\u003c"),
    )


def _durations(scenes: list[Scene]) -> list[int]:
    durations = []
    for scene in scenes:
        durations += [scene.milliseconds] * (len(scene.captions) - 1) + [LAST_FRAME]
    return durations


def _address(frame: Image) -> str:
    png = io.BytesIO()
    frame.save(png, "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
