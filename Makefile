PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# The semantic extra is kept apart, so that the product can be tested both with and without it.
SEMANTIC := .venv/semantic

.PHONY: check wheel demo bench fuzz format schema

check: $(SEMANTIC)/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python tests/style.py src tests bench
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

wheel: $(READY)
	$(BIN)/python tests/installing.py --all

demo: $(READY)
	$(BIN)/dreaming demo

bench: $(SEMANTIC)/.ready
	PYTHONPATH=$(SEMANTIC) $(BIN)/python bench/pairs.py
	$(BIN)/python bench/check.py
	$(BIN)/python bench/hooks.py
	$(BIN)/python bench/teams.py
	$(BIN)/python bench/page.py
	$(BIN)/python bench/effects.py
	$(BIN)/python bench/corpus.py
	$(BIN)/python bench/scale.py

fuzz: $(READY)
	$(BIN)/python -m pip install --quiet atheris
	$(BIN)/python tests/fuzzing.py 20
	$(BIN)/python tests/fuzzing.py --slow

format: $(READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

schema: $(READY)
	$(BIN)/dreaming mine --schema > docs/bundle.schema.json

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[dev]"
	touch $@

$(SEMANTIC)/.ready: $(READY)
	rm -rf $(SEMANTIC)
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["semantic"], sep="\n")' \
		| $(BIN)/python -m pip install --quiet --no-compile --target $(SEMANTIC) --requirement /dev/stdin
	touch $@
