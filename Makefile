PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TYPES := build/types

.PHONY: train test lint types benchmark solved-data pretrained

# Pass flags as in: make train ARGS="--game oso --minutes 2"
train: $(VENV)/installed
	$(BIN)/python -m train $(ARGS)

test: $(VENV)/installed
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/installed types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p osotrio
	$(BIN)/mypy benchmarks examples scripts
	PYTHONPATH=$(TYPES) $(BIN)/lint-imports --no-cache --no-logo

# The peers are installed for this alone.
benchmark: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[peers]"
	$(BIN)/python benchmarks/speed.py

# Trains one shipped model again, as in: make pretrained NAME=oso
pretrained: $(VENV)/installed
	$(BIN)/python -m train --config configs/$(NAME).toml --out runs/strength/pretrained-$(NAME)
	cp runs/strength/pretrained-$(NAME)/model.safetensors agents/neural/pretrained/$(NAME).safetensors

solved-data: $(VENV)/installed
	$(BIN)/python scripts/make_solved_data.py

# Checkers cannot see that envs/ installs as osotrio.envs, so they get a tree of links.
# The import check also needs the __init__.py that the real train/ must not have.
types:
	rm -rf $(TYPES)
	mkdir -p $(TYPES)/osotrio/train
	touch $(TYPES)/osotrio/__init__.py $(TYPES)/osotrio/train/__init__.py
	ln -s "$(CURDIR)/envs" "$(CURDIR)/agents" $(TYPES)/osotrio
	ln -s "$(CURDIR)"/train/* $(TYPES)/osotrio/train

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
