"""What a model file holds so that a `SquareNetwork` can go on learning."""

from typing import Any

from rosenblatt.estimators.saving import ANY_LENGTH, Saved
from rosenblatt.networks.square.pace import Pace
from rosenblatt.networks.square.training import TrainingState
from rosenblatt.networks.square.whitening import Moments, Whitening


def state_to_saved(state: TrainingState) -> dict[str, Any]:
    return {
        "hidden_weights": state.W,
        "output_weights": state.v,
        "seed": int(state.key),
        "steps": int(state.steps),
        "diverged": bool(state.diverged),
        "safe_recipe": _safe_recipe_to_saved(state),
    }


def _safe_recipe_to_saved(state: TrainingState) -> dict[str, Any] | None:
    moments, whitening, pace = state.moments, state.whitening, state.pace
    if moments is None or whitening is None:
        return None
    return {
        "rows": int(moments.rows),
        "column_sums": moments.sums,
        "gram_root": moments.root,
        "target_norm": float(moments.target_norm),
        "whiten": whitening.forward,
        "unwhiten": whitening.backward,
        "target_unit": float(whitening.target_unit),
        "rate_factor": float(pace.factor),
        "round_steps": int(pace.steps),
        "round_loss": float(pace.loss),
        "last_error": float(pace.last_error),
        "error_at_change": float(pace.error_at_change),
    }


def state_from_saved(saved: Saved, columns: int) -> TrainingState:
    v = saved.array("output_weights", ANY_LENGTH)
    if not len(v):
        raise ValueError("the network has no units")
    moments, whitening, pace = None, None, Pace()
    if safe := saved.part("safe_recipe"):
        moments = Moments(
            rows=int(safe["rows"]),
            sums=safe.array("column_sums", columns),
            root=safe.array("gram_root", columns, columns),
            target_norm=float(safe["target_norm"]),
        )
        whitening = Whitening(
            forward=safe.array("whiten", columns, columns),
            backward=safe.array("unwhiten", columns, columns),
            target_unit=float(safe["target_unit"]),
        )
        pace = Pace(
            factor=float(safe["rate_factor"]),
            steps=int(safe["round_steps"]),
            loss=float(safe["round_loss"]),
            last_error=float(safe["last_error"]),
            error_at_change=float(safe["error_at_change"]),
        )
    W = saved.array("hidden_weights", columns, len(v))
    key, steps, diverged = int(saved["seed"]), int(saved["steps"]), bool(saved["diverged"])
    return TrainingState(W, v, key, moments, whitening, pace, steps, diverged)
