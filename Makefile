# `make test` and `make fuzz` install what they need; they ask only for Python 3.11 or later.

PYTHON ?= python3
VENV ?= .venv
SECONDS ?= 30
OUT ?= campaigns/$(shell date +%Y%m%d-%H%M%S)

BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
export PATH := $(PATH):$(abspath $(VENV))/llvm

.PHONY: test lint fuzz install llc clean

test: lint llc
	$(BIN)/pytest -n auto --dist worksteal $(PYTEST_ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A finding against LLVM is what the campaign is for; only one against pylower fails.
fuzz: llc
	$(BIN)/pylower fuzz --time $(SECONDS) --out $(OUT) --fail-on pylower $(FUZZ_ARGS)

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	ci/setup venv $(PYTHON) $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q fuzz oracle pylower
	touch $@

llc: install
	ci/setup llc $(VENV)

clean:
	rm -rf $(VENV) dist .mypy_cache .ruff_cache .pytest_cache .hypothesis .import_linter_cache
