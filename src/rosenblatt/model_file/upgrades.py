"""How what an older release saved becomes what today's classes hold. See docs/model-file.md."""

from collections.abc import Callable
from typing import Any

import numpy as np

# It is given each saved object's name in `classes.py` and its attributes, and edits those in place.
# An object's parts come before the object. An enum has the one attribute "member".
Upgrade = Callable[[str, dict[str, Any]], None]


def from_version_1(name: str, state: dict[str, Any]) -> None:
    """Version 1 kept no ranges, no shares of a category's values and no ranking of columns."""
    if name == "TableEncoder":
        unbounded = np.full(len(state["numbers"]), np.inf)
        state |= {"low": -unbounded, "high": unbounded, "shares": np.zeros(len(state["spread"]))}
    elif name in ("ProductRegressor", "QuadraticRegressor") and "n_features_in_" in state:
        from rosenblatt.estimators.ranges import Ranges

        unbounded = np.full(state["n_features_in_"], np.inf)
        state["_ranges"] = Ranges(-unbounded, unbounded)
    elif name == "TableReport":
        state["ranking"] = ()


# The first leads from version 1 of the file to version 2, and so on. Only ever append.
UPGRADES: list[Upgrade] = [from_version_1]
