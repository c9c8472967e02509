PYTHON ?= python3
BIN := .venv/bin
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs integration train

demo: .venv/installed
	$(BIN)/wearcast example lasers --out demo --force
	$(BIN)/wearcast assess demo/lasers.csv --above 10 --out demo

test: .venv/installed-for-tests
	$(BIN)/pytest -q -n 2

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-for-docs
	$(BIN)/sphinx-build -q -W --keep-going docs build/docs

integration: .venv/installed-for-integration
	$(BIN)/pytest -q integration

train: .venv/installed-for-train
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python training/train.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-for-tests: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[test,lint]"
	touch $@ .venv/installed

.PRECIOUS: .venv/installed-for-%
.venv/installed-for-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ .venv/installed
