PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-models lint

demo: $(VENV)/.base
	$(BIN)/cvtool build dsi --out demo/dsi
	$(BIN)/cvtool eval demo/dsi --model random --out demo/random
	@echo "The benchmark is in demo/dsi, and the baseline's results are in demo/random."

# The tests that need Label Studio are one group, so that one worker starts one server.
test: $(VENV)/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup

# The same tests, with PyTorch installed, so that those on real weights run too.
test-models: $(VENV)/.models
	$(MAKE) test

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "cvtool needs Python 3.11 or later: run make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ $(VENV)/.base

$(VENV)/.models: $(VENV)/.dev
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev-models]'
	touch $@
