PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TYPES := build/types

.PHONY: train notebook test test-slow lint types benchmark solved-data pretrained saved-notebooks

# Pass flags as in: make train ARGS="--game oso --minutes 2"
train: $(VENV)/installed
	$(BIN)/python -m train $(ARGS)

notebook: $(VENV)/installed
	$(BIN)/python -m jupyterlab notebooks $(ARGS)

test: $(VENV)/installed
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --ignore tests/slow $(ARGS)

# Ray, the notebooks, the examples and the installed wheel.
test-slow: $(VENV)/installed .venv-rllib/installed
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/slow $(ARGS)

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
	cp runs/strength/pretrained-$(NAME)/model.safetensors agents/networks/pretrained/$(NAME).safetensors

solved-data: $(VENV)/installed
	$(BIN)/python scripts/make_solved_data.py

saved-notebooks: $(VENV)/installed
	$(BIN)/python scripts/save_notebooks.py notebooks/*.ipynb

# Checkers cannot see that envs/ installs as osotrio.envs, so they get a tree of links.
# The import check also needs the __init__.py that the real train/ must not have.
types:
	rm -rf $(TYPES)
	mkdir -p $(TYPES)/osotrio/train
	touch $(TYPES)/osotrio/train/__init__.py
	ln -s "$(CURDIR)"/package/*.py "$(CURDIR)/envs" "$(CURDIR)/agents" $(TYPES)/osotrio
	ln -s "$(CURDIR)"/train/* $(TYPES)/osotrio/train

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# RLlib pins an older gymnasium.
.venv-rllib/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	grep -v '^gymnasium==' constraints.txt > $(@D)/constraints.txt
	$(@D)/bin/python -m pip install --quiet --constraint $(@D)/constraints.txt --editable . "ray[rllib]"
	touch $@
