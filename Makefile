PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
BIN := .venv/bin
INSTALLED := .venv/installed
PYTEST := $(BIN)/pytest -n 2 --dist loadscope --no-loadscope-reorder --ignore tests/servers --ignore tests/allennlp --ignore tests/gpu
# It lints and formats the pages' scripts. `$(BIOME) check --write` mends what it can.
BIOME := npx --yes @biomejs/biome@2.6.12

# Any Python can run this. The locked torch has no build for Intel Macs.
define SUPPORTED
import platform, sys
here = platform.system() + " " + platform.machine()
if not (3, 11, 4) <= sys.version_info < (3, 14):
    sys.exit("pairflow needs Python 3.11.4 to 3.13, not %s. Delete any .venv, and name one: make PYTHON=python3.12" % platform.python_version())
if here not in ("Linux x86_64", "Linux aarch64", "Darwin arm64"):
    sys.exit("pairflow needs Linux on x86-64 or ARM64, or macOS on Apple silicon, not %s. On Windows, use WSL." % here)
endef
export SUPPORTED

.PHONY: run install test test-slow test-servers test-allennlp test-gpu gpu lint bench results

run: $(INSTALLED)
	$(BIN)/pairflow check --fix
	$(BIN)/dvc repro
	$(BIN)/pairflow scores

install: $(INSTALLED)

test: $(INSTALLED)
	$(PYTEST) -m "not slow"

# Whole projects from end to end.
test-slow: $(INSTALLED)
	$(PYTEST) -m slow

# Starts real servers on loopback, which it installs with micromamba, mamba or conda.
test-servers: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadgroup tests/servers

# On the sample. With FULL=1 and PAIRFLOW_DATA, on EWT and 1,000 WikiQA sentences.
test-allennlp: $(INSTALLED)
	$(BIN)/pairflow install-allennlp
	FULL=$(FULL) $(BIN)/pytest -s tests/allennlp

# DEVICE is cuda unless given: mps, or cpu to stand in for a GPU. Neither target needs a network.
test-gpu: $(INSTALLED)
	HF_HUB_OFFLINE=1 $(BIN)/pytest -rs tests/gpu

gpu: test-gpu
	$(BIN)/python -m benchmarks.gpu

# Needs PAIRFLOW_DATA and an idle machine. NAMES chooses some of the benchmarks.
bench: $(INSTALLED)
	$(BIN)/pairflow install-allennlp
	$(BIN)/python -m benchmarks $(NAMES)

# Writes docs/results.md, docs/performance.md and the README's figures, from results/ and benchmarks/.
results: $(INSTALLED)
	$(BIN)/python -m benchmarks.results_page

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) ci --error-on-warnings

$(INSTALLED): requirements.lock pyproject.toml
	@$$(test -x $(BIN)/python && echo $(BIN)/python || echo $(PYTHON)) -c "$$SUPPORTED"
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --requirement requirements.lock
	$(BIN)/python -m pip install --no-deps --no-build-isolation --editable .
	touch $@
