"""`animate`: the scenes for each kind of run, as a notebook's player, a page or a GIF."""

import base64
import html
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from os import PathLike
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from PIL.Image import Image

from rosenblatt.files import atomic_write
from rosenblatt.plot.animation.frames import two_columns
from rosenblatt.plot.animation.network import NetworkRun, network_scene
from rosenblatt.plot.animation.perceptron import perceptron_scene
from rosenblatt.plot.animation.scene import Scene, render
from rosenblatt.screen import off_screen

LAST_FRAME = 2500  # Milliseconds to take in the result of a scene.
CONTROLS = 0.12  # The height of a player's title and controls, as a share of its width.

PERCEPTRON = "Rosenblatt's perceptron"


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
        frames = render(*scenes)
        aspect = 1 / (frames[0].height / frames[0].width + CONTROLS)
        return Player(scenes[0].title, _page(scenes, frames), aspect)
    if not isinstance(path, str | PathLike):
        raise ValueError("The second argument is a path. Name the rows: animate(model, X=X, y=y).")
    if (suffix := Path(path).suffix.lower()) not in (".gif", ".html"):
        raise ValueError(f"An animation's file must end in .gif or .html, unlike {path}.")
    scenes = scenes_of(run, X, y)
    with atomic_write(path) as temporary:
        frames = render(*scenes)
        if suffix == ".html":
            temporary.write_text(_page(scenes, frames), "utf-8")
        else:
            first, *rest = frames
            durations = _durations(scenes)
            first.save(
                temporary, "GIF", save_all=True, append_images=rest, duration=durations, loop=0
            )
    return None


def _page(scenes: list[Scene], frames: list[Image]) -> str:
    captions = [caption for scene in scenes for caption in scene.captions]
    shots = [
        {"caption": caption, "milliseconds": duration, "source": _address(frame)}
        for caption, duration, frame in zip(captions, _durations(scenes), frames, strict=True)
    ]
    template = Template(
        files("rosenblatt.plot.animation").joinpath("player.html").read_text("utf-8")
    )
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


def scenes_of(run: Any, X: Any = None, y: Any = None) -> list[Scene]:
    """They play one after another."""
    from sklearn.base import clone

    from rosenblatt.classics import MoonsRun, XorRun
    from rosenblatt.linear.perceptron.estimator import Perceptron
    from rosenblatt.study.double_moon import MoonsReplay

    if isinstance(run, Perceptron):
        _check_fitted(run)
        return [perceptron_scene(run, X, y, PERCEPTRON)]
    if isinstance(run, MoonsRun | MoonsReplay):
        _refuse_rows(run, X, y)
        model = run.separator if isinstance(run, MoonsRun) else run.perceptron
        model = clone(model).set_params(record_weights=True).fit(run.X, run.y)
        return [perceptron_scene(model, run.X, run.y, f"{PERCEPTRON} on the double moon")]
    if isinstance(run, XorRun):
        _refuse_rows(run, X, y)
        return _xor_scenes(run)
    runs = run if isinstance(run, Sequence) and len(run) else [run]
    return [network_scene([_network_run(each, X, y) for each in runs])]


def _xor_scenes(run: Any) -> list[Scene]:
    acts = {
        "AND": perceptron_scene(run.and_perceptron, run.X, run.y_and, PERCEPTRON),
        "XOR": perceptron_scene(run.xor_perceptron, run.X, run.y_xor, PERCEPTRON),
        "XOR by square units": network_scene([_fitted_network_run(run.network, run.X, run.y_xor)]),
    }
    return [
        replace(scene, title="AND and XOR", captions=[f"{act}. {text}" for text in scene.captions])
        for act, scene in acts.items()
    ]


def _network_run(run: Any, X: Any, y: Any) -> NetworkRun:
    from rosenblatt.classics import MultiplicationRun
    from rosenblatt.networks.square.estimator import SquareNetwork
    from rosenblatt.study.square_network import Replay

    if isinstance(run, SquareNetwork):
        return _fitted_network_run(run, X, y)
    if not isinstance(run, MultiplicationRun | Replay):
        raise ValueError(
            f"This {type(run).__name__} cannot be animated. Give one Perceptron or up to four "
            "SquareNetworks with their X and y, a study's replay, or a run of classics.moons, "
            "classics.multiply or classics.xor."
        )
    _refuse_rows(run, X, y)
    title = _settings(run.network) if isinstance(run, MultiplicationRun) else "A run of the study"
    return NetworkRun(run.trajectory, title, str(run.outcome), run.outcome == "diverged")


def _fitted_network_run(network: Any, X: Any, y: Any) -> NetworkRun:
    _check_fitted(network)
    if not hasattr(network, "trajectory_"):
        raise ValueError("This SquareNetwork recorded no weights. Fit it with record_weights=True.")
    X, y, names = two_columns(network, X, y)
    if y.dtype.kind not in "biuf" or not np.isfinite(y).all():
        raise ValueError("y must hold the numbers that the SquareNetwork was fitted on.")
    diverged = network.stop_reason_ == "diverged"
    ending = "diverged" if diverged else "training stops"
    names = ["a", "b"] if names == ["x0", "x1"] else names
    rows = X, y.astype(float)
    return NetworkRun(network.trajectory_, _settings(network), ending, diverged, names, rows)


def _settings(network: Any) -> str:
    rates = " and ".join(f"{rate:g}" for rate in np.atleast_1d(network.learning_rate))
    return f"{network.recipe.capitalize()} recipe, rate {rates}"


def _check_fitted(model: Any) -> None:
    if not hasattr(model, "n_features_in_"):
        raise ValueError(
            f"This {type(model).__name__} is not fitted. Fit it with record_weights=True."
        )


def _refuse_rows(run: Any, X: Any, y: Any) -> None:
    if X is not None or y is not None:
        raise ValueError(f"This {type(run).__name__} has rows of its own. Leave out X and y.")
