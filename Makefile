PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: check demo bench format schema

check: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

demo: $(READY)
	$(BIN)/dreaming demo

bench: $(READY)
	$(BIN)/python bench/corpus.py

format: $(READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

schema: $(READY)
	$(BIN)/dreaming mine --schema > docs/bundle.schema.json

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
