"""How `TableModel` knows a kind of model: by its name here, and by its `Adapter`.

| Module | Job |
|---|---|
| `adapter` | What each kind must say of itself, and a `Fit` |
| `options` | What a user may ask of a model |
| `statistics`, `columns` | What the rows show of each column; a table without some of them |
| `error_bars` | The column that holds the target's |
| `ranking` | The columns that matter |
| `formula` | What the adapters of all formulas share: the verdict and the standard errors |
"""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from rosenblatt.adapters.options import Options, flag
from rosenblatt.wording import listed

if TYPE_CHECKING:
    from rosenblatt.adapters.adapter import Adapter

# Each is imported only when it is used.
ADAPTERS = {
    "additive": "rosenblatt.additive.adapter:Additive",
    "averaged": "rosenblatt.linear.adapter:Averaged",
    "perceptron": "rosenblatt.linear.adapter:Perceptron",
    "kernel": "rosenblatt.kernel.adapter:Kernel",
    "linear": "rosenblatt.linear.adapter:Linear",
    "product": "rosenblatt.formulas.adapter:Search",
    "quadratic": "rosenblatt.quadratic.adapter:Quadratic",
    "square": "rosenblatt.networks.adapter:Square",
    "formula": "rosenblatt.formulas.given_adapter:Given",
}
AUTO, GIVEN = "auto", "formula"
# Names for several models. Between two that are equally good and equally large, the earlier wins.
_GROUPS = {
    AUTO: ("averaged", "linear", "product", "quadratic", "additive"),
    "compare": ("linear", "product", "quadratic"),
}
_BINDING = "monotone", "pick"  # Another model could win, and break what these promise.


def model_names() -> list[str]:
    """Those that a user can give. A given formula is asked for by its own options."""
    return [name for name in (*_GROUPS, *ADAPTERS) if name != GIVEN]


def adapter_named(kind: str, options: Options | None = None) -> "Adapter":
    adapter: Adapter = resolve_name(ADAPTERS[kind])(kind, kind, options or Options())
    return adapter


def adapters_for(names: Sequence[str], options: Options) -> list["Adapter"]:
    """The models that these names stand for. Of `auto`'s, only those that obey all the options."""
    if not names:
        raise ValueError("Name at least one model.")
    if unknown := [name for name in names if name not in model_names()]:
        models = ", ".join(model_names())
        raise ValueError(f"There is no model {unknown[0]!r}. The models are {models}.")
    kinds = dict.fromkeys(kind for name in names for kind in _GROUPS.get(name, [name]))
    adapters, given = [adapter_named(kind, options) for kind in kinds], options.given()
    if AUTO not in names and not (_all_classify(adapters) or _all_regress(adapters)):
        raise ValueError(
            f"Models for classes cannot be compared with models for numbers: {listed(names)}."
        )
    if list(names) == [AUTO]:
        adapters = [one for one in adapters if all(map(one.obeys, given))]
        if not adapters:
            raise ValueError(f"No model takes all of {', '.join(map(flag, given))}.")
    if options.fixes_shape:
        if others := [one.name for one in adapters if not one.is_formula]:
            raise ValueError(
                f"--formula and --by fit a formula to numbers, and the {others[0]} model is none."
            )
        return [adapter_named(GIVEN, options), *adapters]
    for option in given:
        obeyed = [one.obeys(option) for one in adapters]
        if not (all(obeyed) if option in _BINDING else any(obeyed)):
            raise ValueError(f"{flag(option)} is for {_obeying(option, options)}. Name no other.")
    return adapters


def classifies(names: Sequence[str], options: Options) -> bool | None:
    """Whether the target must hold classes, or None if its cells decide."""
    if options.asks_for_numbers:
        return False
    adapters = [] if AUTO in names else adapters_for(names, options)
    for_classes = _all_classify(adapters)
    return None if for_classes == _all_regress(adapters) else for_classes


def _all_classify(adapters: Sequence["Adapter"]) -> bool:
    return all(one.classifier for one in adapters)


def _all_regress(adapters: Sequence["Adapter"]) -> bool:
    return all(one.regressor for one in adapters)


def _obeying(option: str, options: Options) -> str:
    *first, last = (k for k in ADAPTERS if k != GIVEN and adapter_named(k, options).obeys(option))
    return f"the {', '.join(first)} and {last} models" if first else f"the {last} model"
