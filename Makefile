PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# The semantic extra is kept apart, so that the product can be tested both with and without it.
SEMANTIC := .venv/semantic

# The real agents' programs. They take over a gigabyte, so only `make agents` installs them.
AGENTS := .agents
OFFLINE := tests/real_agents/offline

# The tests that take long, which `make check` leaves to `make thorough`: a browser, injected faults, simulations,
# git, hostile input, the corpus, and every agent, back end and format in turn.
LONG_TESTS := tests/web/test_browser.py tests/web/test_browser_fixing.py \
	tests/ledger/test_faults.py tests/ledger/test_salvage.py \
	tests/pipeline/test_simulation.py tests/pipeline/test_ordinary_days.py tests/pipeline/test_long_history.py \
	tests/pipeline/test_git.py tests/pipeline/test_moves.py tests/cli/test_first_run.py \
	tests/transcripts/test_every_reader.py \
	tests/measure/test_rates.py tests/test_hostile_input.py tests/test_corpus.py \
	tests/models/test_backends.py tests/evals/test_eval.py tests/hosts/test_schedule.py \
	tests/stores/test_every_store.py tests/stores/test_own_readers.py tests/tidy/test_meaning.py
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadgroup

.PHONY: check thorough agents wheel demo bench fuzz format schema

check: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python tests/style.py src tests bench
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(PYTEST) $(addprefix --ignore=,$(LONG_TESTS))

thorough: $(SEMANTIC)/.ready
	$(PYTEST) $(LONG_TESTS)

agents: $(READY) $(AGENTS)/.ready
	$(OFFLINE) $(BIN)/pytest --numprocesses 2 tests/real_agents $(ARGS)

wheel: $(READY)
	$(BIN)/python tests/installing.py --all

demo: $(READY)
	$(BIN)/dreaming demo

# Every benchmark runs, even after one has missed a bar. The bars are listed in bench/bars.py.
bench: $(SEMANTIC)/.ready
	@failed=""; \
	PYTHONPATH=$(SEMANTIC) $(BIN)/python bench/pairs.py || failed=pairs; \
	for name in check hooks adherence teams leaks page effects stores slim sessions corpus scale; do \
		echo "== $$name"; \
		$(BIN)/python bench/$$name.py || failed="$$failed $$name"; \
	done; \
	test -z "$$failed" || { echo "Failed: $$failed"; exit 1; }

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

# The packages' install scripts are their makers' programs too, so they run with no network.
$(AGENTS)/.ready: tests/real_agents/package.json
	mkdir -p $(AGENTS)
	cp $< $(AGENTS)
	npm install --prefix $(AGENTS) --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel error
	$(OFFLINE) env -i PATH="$$PATH" HOME="$(abspath $(AGENTS))/home" npm rebuild --prefix $(AGENTS) @anthropic-ai/claude-code opencode-ai
	touch $@
