PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-models lint

demo: $(VENV)/.base
	for name in dsi crossview seg; do \
		$(BIN)/cvtool build $$name --out demo/$$name && \
		$(BIN)/cvtool eval demo/$$name --model random --out demo/$$name-random || exit; \
	done
	@echo "All is in demo. Next: $(BIN)/cvtool view demo/dsi --run demo/dsi-random"

# The tests that need Label Studio are one group, so that one worker starts one server.
# Idle threads of PyTorch and NumPy would spin, and take the core of the worker beside them.
test: $(VENV)/.dev
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup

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
