"""`rosenblatt show`."""

from rosenblatt.cli import arguments


def show(model: arguments.ModelPath, json: arguments.Json = False) -> None:
    """Print a saved model's report again."""
    from rosenblatt.cli.report import print_report

    print_report(arguments.load_table_model(model).report_, as_json=json)
