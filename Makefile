PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

SPEED = kernels lanes crystals updates command glass arrays features scale crowd planning
EVIDENCE = calibration glass_calibration series precision transitions critical faults validation entropy

unexport PYTHONDONTWRITEBYTECODE  # or every process of the tests compiles the source again

.PHONY: run test lint bench evidence

run: $(VENV)/.run
	$(BIN)/sweep run workflows/ising2d.toml

test: $(VENV)/.test
	$(BIN)/pytest -n auto --dist worksteal

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict sweep
	$(BIN)/lint-imports

bench: $(VENV)/.peers
	for name in $(SPEED); do $(BIN)/python -m benchmarks.$$name || exit; done

evidence: $(VENV)/.peers
	for name in $(EVIDENCE); do $(BIN)/python -m benchmarks.$$name || exit; done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
