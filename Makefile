PYTHON ?= python3
VENV ?= .venv
KOULING_DATA ?= ../shared/data
export KOULING_DATA

BIN := $(VENV)/bin
SHIPPED := models/kouling_models/shipped

.PHONY: demo test lint installs network-tools shipped results

demo: $(VENV)/.robot
	$(BIN)/kouling demo

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

installs:
	PYTHON=$(PYTHON) scripts/check-installs

# PyTorch is large, so only the network's training and its tests bring it in.
network-tools: $(VENV)/.dev
	$(BIN)/pip install -q torch==2.13.0

# The noises and rooms left out here are kept for testing.
TRAINING_NOISES := $(filter-out %/exercise_bike.flac %/washing_machine.flac,$(sort $(wildcard $(KOULING_DATA)/noise/*.flac)))
TRAINING_ROOMS := $(filter-out $(KOULING_DATA)/rooms/old-home-%,$(sort $(wildcard $(KOULING_DATA)/rooms/*.flac)))

shipped: network-tools
	$(BIN)/kouling-host train $(KOULING_DATA)/zh-read/train.csv -o $(SHIPPED)/zh.model \
		--recipe net --rounds 80 --commands $(SHIPPED)/commands.txt \
		$(TRAINING_NOISES:%=--noise %) $(TRAINING_ROOMS:%=--rooms %)
	$(BIN)/kouling-host export zh -o $(SHIPPED)/robot.bundle

results: $(VENV)/.dev
	$(BIN)/python benchmarks/recognition.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.robot: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
