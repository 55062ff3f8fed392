PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/has-package
	$(BIN)/rosenblatt demo

test: .venv/has-test
	$(BIN)/pytest -n auto

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
