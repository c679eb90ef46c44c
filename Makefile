BIN := .venv/bin
PYTEST := $(BIN)/pytest -q --numprocesses=2 --dist=loadfile
ADAPTERS := $(wildcard src/tare/frameworks/adapters/*/*.py src/tare/frameworks/templates/*/*.py) \
	$(wildcard examples/*/*/*.py src/tare/trial/harbor/*.py)
SAVERS := $(filter-out src/tare/savers/rtk_replay/%,$(wildcard src/tare/savers/*/*.py))
SCRIPTS := $(wildcard scripts/*.py scripts/*/*.py benchmarks/speed/*.py benchmarks/scripts/*.py)
COVERED := */report/*,*/report.py,*/bill.py,*/verdicts.py,*/growth.py,*/statistics.py,*/markdown.py,*/wording.py,*/summary.py,*/ledger.py

# One run of mypy takes only one module of each name. So every adapter.py and saver.py is checked
# through a link that is named after its folder, such as .mypy_cache/links/bare_adapter.py.
LINKS := .mypy_cache/links
LINKED := $(filter %/adapter.py %/saver.py,$(ADAPTERS) $(SAVERS))
link_to = $(LINKS)/$(subst -,_,$(notdir $(patsubst %/,%,$(dir $1))))_$(notdir $1)
with_links = $(foreach file,$1,$(if $(filter $(file),$(LINKED)),$(call link_to,$(file)),$(file)))

.PHONY: setup lint test test-all lock local-model

setup:
	./tare --version

# Each set of mypy's options has its own cache, since runs with other options would empty it.
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	@mkdir -p $(LINKS) $(foreach file,$(LINKED),&& ln -sf ../../$(file) $(call link_to,$(file)))
	@echo mypy: scripts and savers
	@$(BIN)/mypy $(call with_links,$(SCRIPTS) $(SAVERS))
	@echo mypy: adapters, which import what only their own environments hold
	@$(BIN)/mypy --config-file= --ignore-missing-imports --disallow-untyped-defs \
		--cache-dir .mypy_cache/adapters $(call with_links,$(ADAPTERS))
	$(BIN)/lint-imports

test: lint
	$(PYTEST) -m "not field and not slow"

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
