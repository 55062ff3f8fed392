"""The report of a fit, as `fit` and `show` print it."""

import json

from rosenblatt.tables.model import TableModel
from rosenblatt.tables.printing import whole


def print_report(model: TableModel, *, as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(model.to_dict(), indent=2), flush=True)
    else:
        whole.print_report(model.report_)
