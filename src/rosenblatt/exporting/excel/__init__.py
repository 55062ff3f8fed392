"""A model as a workbook, with one row for a case.

| Module | Job |
|---|---|
| `formulas` | The formulas of that row |
| `tables` | The look-up tables that they read |
| `workbook` | Both in a file, with a page that explains them |
"""

from rosenblatt.exporting.excel.workbook import write

__all__ = ["write"]
