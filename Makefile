PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run install test test-gpu lint

run: $(INSTALLED)
	$(BIN)/pairflow check
	$(BIN)/dvc repro
	$(BIN)/pairflow scores

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadscope

test-gpu: $(INSTALLED)
	$(BIN)/pytest -rs tests/gpu

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): requirements.lock pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --requirement requirements.lock
	$(BIN)/python -m pip install --no-deps --no-build-isolation --editable .
	touch $@
