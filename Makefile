BIN := .venv/bin
PYTEST := $(BIN)/pytest -q --numprocesses=2 --dist=loadfile
ADAPTERS := $(wildcard src/tare/frameworks/adapters/*/*.py src/tare/frameworks/templates/*/*.py) \
	$(wildcard examples/*/*/*.py) $(wildcard src/tare/trial/harbor/*.py)
SAVERS := $(wildcard src/tare/savers/*/*.py)
COVERED := */report/*,*/report.py,*/bill.py,*/verdicts.py,*/growth.py,*/statistics.py,*/markdown.py,*/wording.py,*/summary.py,*/ledger.py

.PHONY: setup lint test test-all lock local-model

setup:
	./tare --version

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/mypy scripts/*.py benchmarks/speed/*.py benchmarks/scripts/*.py
	$(BIN)/mypy --ignore-missing-imports scripts/local-model/*.py
	for file in $(SAVERS); do $(BIN)/mypy $$file || exit; done
	for file in $(ADAPTERS); do \
		$(BIN)/mypy --config-file= --ignore-missing-imports --disallow-untyped-defs $$file || exit; \
	done
	$(BIN)/lint-imports

test: lint
	$(PYTEST) -m "not field"

test-all: lint
	$(PYTEST) --cov=tare --cov-report=
	$(BIN)/coverage report --include='$(COVERED)' --fail-under=90

# Asked for more than one call, this model makes them all in one reply.
local-model: FLAGS ?= --only bare --only langgraph -T 1 --trials 3
local-model: setup
	$(BIN)/python scripts/local-model/run.py $(FLAGS)

lock:
	$(BIN)/uv pip compile --quiet --universal --generate-hashes --no-header --no-annotate \
		--python-version 3.11 --group dev --output-file requirements.txt pyproject.toml
