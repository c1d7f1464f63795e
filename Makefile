PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# Options for pytest, verify or measure, such as ARGS=--data=DIR
ARGS ?=

# On Linux, PyPI's torch is a CUDA build of several GB.
TORCH := torch==2.13.0$(if $(filter Linux,$(shell uname -s)),+cpu)
TORCH_INDEX := https://download.pytorch.org/whl/cpu
PINNED := $(PIP) --constraint requirements.txt
BASE := $(PINNED) --editable ".[torch]"

# An Intel Mac has no wheel of our PyTorch or of our pinned ONNX Runtime. It gets every verdict but parity.
ifeq ($(shell uname -sm),Darwin x86_64)
TORCH :=
PINNED := $(PIP)
BASE := $(PIP) --editable .
endif

.PHONY: verify measure test full lint sabotage lowest newest spandrel baseline docs detector setup

verify: $(VENV)/base-installed
	@$(BIN)/upscale-audit verify $(ARGS)

# Downloads, reconstructs and verifies. To see only its size and time: make measure ARGS=--dry-run
measure: setup
	@$(BIN)/upscale-audit measure $(ARGS)

test: setup
	$(BIN)/pytest tests -n auto $(ARGS)

full: lint lowest newest spandrel
	$(BIN)/pytest tests -n auto -m "slow or not slow" $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

sabotage: setup
	$(BIN)/python -m tools.sabotage $(ARGS)

# Records the baseline that CI gates on. The sample data must give the same verdicts as no data.
baseline: setup
	$(BIN)/upscale-audit verify --data="$$(mktemp -d)" --baseline=.ci/baseline.json --baseline-update

# Writes the docs' generated tables again.
docs: setup
	$(BIN)/python -m tools.write_docs $(ARGS)

# Trains the shipped detector again, into build/detector/weights: make detector DATA=DIR
INPUTS := build/detector
detector: setup
	$(BIN)/python -m tools.detector_inputs --data $(DATA) $(INPUTS)
	$(BIN)/upscale-audit train-detector $(DATA)/coco $(INPUTS)/large $(INPUTS)/x-rays $(INPUTS)/drawings \
		-o $(INPUTS)/weights \
		$$(printf ' --upscaler %s' $(INPUTS)/upscalers/*.param) $$(printf ' --look-only %s' $(INPUTS)/look-only/*.param)

lowest: setup
	PYTHON=$(PYTHON) tools/test-lowest.sh

newest:
	tools/test-newest.sh

spandrel:
	tools/test-spandrel.sh

setup: $(VENV)/installed

$(VENV)/installed: $(VENV)/base-installed
	$(PINNED) --editable ".[all,dev]"
	touch $@

# What the verdicts need. A wheel on disk comes first, so that nothing waits for an index that cannot be reached.
$(VENV)/base-installed: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON=")'
	$(PYTHON) -m venv $(VENV)
ifdef TORCH
	$(PIP) --no-deps --no-index $(TORCH) 2>/dev/null || $(PIP) --no-deps --retries 1 --timeout 15 --extra-index-url $(TORCH_INDEX) $(TORCH)
endif
	$(BASE)
	touch $@
