PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks pictures

demo: .venv/has-package
	$(BIN)/rosenblatt demo

test: .venv/has-test
	$(BIN)/pytest -n auto

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: .venv/has-benchmarks
	$(BIN)/python benchmarks/run.py

PICTURES := docs/pictures
STUDY := $(BIN)/rosenblatt study

pictures: .venv/has-package
	$(BIN)/rosenblatt demo multiply --out $(PICTURES)
	$(STUDY) multiply --runs 1e6 --plot $(PICTURES)/classic.png
	$(STUDY) multiply --rate 0.1,0.2,0.35,0.5,0.75,1,1.25,1.5,2,3 --plot $(PICTURES)/rates.png
	$(STUDY) multiply --runs 1e6 --plot $(PICTURES)/recipes.png --recipe \
		classic,opposite-signs,small-start,normalised-step,opposite-signs+small-start,opposite-signs+normalised-step,safe
	$(STUDY) moons --runs 1e5 --gap 4,2,1,0.5,0.1,-1 --epochs 1,2,5,20 --plot $(PICTURES)/moons.png

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
