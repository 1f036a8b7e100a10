PYTHON ?= python3
EXTRAS ?= test
OLDEST ?= .venv-oldest
BIN = .venv/bin

.PHONY: demo test lint wheel oldest model

demo: .venv/installed
	$(BIN)/unweave demo --force

test: .venv/installed-$(EXTRAS)
	$(BIN)/pytest

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

model: .venv/installed
	$(BIN)/python benchmarks/segment_train.py

wheel:
	PYTHON=$(PYTHON) .ci/wheel

# The tests, with every dependency at its lower bound.
oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet uv
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST)/bin/python --resolution lowest-direct \
		--compile-bytecode --requirements pyproject.toml --extra test --extra test-gui --extra gpu
	$(OLDEST)/bin/python -m pip install --quiet --no-deps --editable .
	NUMBA_CACHE_DIR=$(abspath $(OLDEST))/kernels $(OLDEST)/bin/pytest

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
