"""The scene for each kind of model and run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rosenblatt.plot.animation_lesson import lesson_of, two_columns
from rosenblatt.plot.animation_plane import plane_scene
from rosenblatt.plot.animation_scene import Scene
from rosenblatt.plot.animation_surface import Course, surface_scene

PERCEPTRON = "Rosenblatt's perceptron"


def scenes_of(run: Any, X: Any = None, y: Any = None) -> list[Scene]:
    """They play one after another."""
    from sklearn.base import clone

    from rosenblatt.classics import MoonsRun, XorRun
    from rosenblatt.linear.perceptron.estimator import Perceptron
    from rosenblatt.study.double_moon import MoonsReplay

    if isinstance(run, Perceptron):
        _check_fitted(run)
        return [plane_scene(lesson_of(run, X, y, PERCEPTRON))]
    if isinstance(run, MoonsRun | MoonsReplay):
        _refuse_rows(run, X, y)
        model = run.separator if isinstance(run, MoonsRun) else run.perceptron
        model = clone(model).set_params(record_weights=True).fit(run.X, run.y)
        return [plane_scene(lesson_of(model, run.X, run.y, f"{PERCEPTRON} on the double moon"))]
    if isinstance(run, XorRun):
        _refuse_rows(run, X, y)
        return _xor_scenes(run)
    runs = run if isinstance(run, Sequence) and len(run) else [run]
    return [surface_scene([_course(each, X, y) for each in runs])]


def _xor_scenes(run: Any) -> list[Scene]:
    acts = {
        "AND": plane_scene(lesson_of(run.and_perceptron, run.X, run.y_and, PERCEPTRON)),
        "XOR": plane_scene(lesson_of(run.xor_perceptron, run.X, run.y_xor, PERCEPTRON)),
        "XOR by square units": surface_scene([_own_course(run.network, run.X, run.y_xor)]),
    }
    return [
        replace(scene, title="AND and XOR", captions=[f"{act}. {text}" for text in scene.captions])
        for act, scene in acts.items()
    ]


def _course(run: Any, X: Any, y: Any) -> Course:
    from rosenblatt.classics import MultiplicationRun
    from rosenblatt.networks.square.estimator import SquareNetwork
    from rosenblatt.study.square_network import Replay

    if isinstance(run, SquareNetwork):
        return _own_course(run, X, y)
    if not isinstance(run, MultiplicationRun | Replay):
        raise ValueError(
            f"This {type(run).__name__} cannot be animated. Give one Perceptron or up to four "
            "SquareNetworks with their X and y, a study's replay, or a run of classics.moons, "
            "classics.multiply or classics.xor."
        )
    _refuse_rows(run, X, y)
    title = _settings(run.network) if isinstance(run, MultiplicationRun) else "A run of the study"
    return Course(run.trajectory, title, str(run.outcome), run.outcome == "diverged")


def _own_course(network: Any, X: Any, y: Any) -> Course:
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
    return Course(network.trajectory_, _settings(network), ending, diverged, names, rows)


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
