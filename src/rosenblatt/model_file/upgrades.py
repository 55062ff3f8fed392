"""How what an older release saved becomes what today's classes hold. See docs/model-file.md."""

from collections.abc import Callable
from typing import Any

# It is given each saved object's name in `classes.py` and its attributes, and edits those in place.
# An object's parts come before the object. An enum has the one attribute "member".
Upgrade = Callable[[str, dict[str, Any]], None]

# The first leads from version 1 of the file to version 2, and so on. Only ever append.
UPGRADES: list[Upgrade] = []
