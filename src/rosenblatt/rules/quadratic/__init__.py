"""The square network for tables, y = b + w·x + Σ vₖ (wₖ·x)².

network     the rule itself: units grown by L-BFGS, for a wide table of low rank
dense       conjugate gradients on the whole form, for a wide table of high rank
ridge       every product, solved directly, for a narrow or short table
sparse      a few products alone, where few columns interact
law         the exact terms, where there is no noise
choosing    which of these a table gets
"""

from rosenblatt.rules.quadratic.choosing import fit_quadratic
from rosenblatt.rules.quadratic.polynomial import Polynomial

__all__ = ["Polynomial", "fit_quadratic"]
