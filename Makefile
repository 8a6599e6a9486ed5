PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TYPES := build/types
PUFFER := build/puffer

.PHONY: train notebook docs pictures test test-slow lint types benchmark solved-data pretrained saved-notebooks

# Pass flags as in: make train ARGS="--game oso --minutes 2"
train: $(VENV)/installed
	$(BIN)/python -m train $(ARGS)

# From the root, so that the notebooks' links reach the manual, which opens rendered.
notebook: $(VENV)/installed-notebook
	$(BIN)/python -m jupyterlab --LabApp.default_url=/lab/tree/notebooks \
		--LabApp.app_settings_dir=notebooks/.settings $(ARGS)

# The manual as a site, in build/docs. A warning or a broken link is an error.
docs: $(VENV)/installed-docs
	rm -rf build/docs
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --quiet --doctree-dir build/doctrees docs build/docs

pictures: $(VENV)/installed
	$(BIN)/python scripts/draw_pictures.py

test: $(VENV)/installed-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --ignore tests/slow $(ARGS)

# Ray, the notebooks, the examples, the installed wheel and the oldest allowed versions.
test-slow: $(VENV)/installed-dev .venv-rllib/installed .venv-oldest/installed
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/slow $(ARGS)

lint: $(VENV)/installed-lint types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p osotrio
	$(BIN)/mypy benchmarks docs examples scripts
	PYTHONPATH=$(TYPES) $(BIN)/lint-imports --no-cache --no-logo

benchmark: $(VENV)/installed-peers $(PUFFER)/binding.so
	$(BIN)/python benchmarks/speed.py

# Trains one shipped model again, as in: make pretrained NAME=oso
pretrained: $(VENV)/installed
	$(BIN)/python -m train --config configs/$(NAME).toml --out runs/strength/pretrained-$(NAME)
	cp runs/strength/pretrained-$(NAME)/model.safetensors agents/networks/pretrained/$(NAME).safetensors

solved-data: $(VENV)/installed
	$(BIN)/python scripts/make_solved_data.py

saved-notebooks: $(VENV)/installed-notebook
	$(BIN)/python scripts/save_notebooks.py notebooks/*.ipynb

# Checkers cannot see that envs/ installs as osotrio.envs, so they get a tree of links.
# The import check also needs the __init__.py that the real train/ must not have.
types:
	rm -rf $(TYPES)
	mkdir -p $(TYPES)/osotrio/train
	touch $(TYPES)/osotrio/train/__init__.py
	ln -s "$(CURDIR)"/package/*.py "$(CURDIR)/package/util" "$(CURDIR)/envs" "$(CURDIR)/agents" $(TYPES)/osotrio
	ln -s "$(CURDIR)"/train/* $(TYPES)/osotrio/train

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

# One of the extras in pyproject.toml.
$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@

# PufferLib's own build downloads from GitHub and pins an old NumPy, so this compiles just one game.
$(PUFFER)/binding.so: | $(VENV)/installed-peers
	$(BIN)/unearth --download "$(CURDIR)/$(@D)" pufferlib==3.0.0 > /dev/null
	tar --extract --file $(@D)/pufferlib-3.0.0.tar.gz --directory $(@D) --strip-components 1
	$(CC) -O2 -w -shared -fPIC -o $@ $(@D)/pufferlib/ocean/tripletriad/binding.c \
		$(@D)/raylib-5.5_linux_amd64/lib/libraylib.a -I$(@D)/raylib-5.5_linux_amd64/include \
		$$($(BIN)/numpy-config --cflags) \
		-I$$($(BIN)/python -c "import sysconfig; print(sysconfig.get_path('include'))")

# RLlib pins an older gymnasium.
.venv-rllib/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	grep -v '^gymnasium==' constraints.txt > $(@D)/constraints.txt
	$(@D)/bin/python -m pip install --quiet --constraint $(@D)/constraints.txt --editable . "ray[rllib]"
	touch $@

# The install without torch, with each dependency at its lower bound.
.venv-oldest/installed: pyproject.toml requirements-without-torch.txt
	$(PYTHON) -m venv --clear $(@D)
	sed 's/>=\([0-9.]*\).*/==\1/' requirements-without-torch.txt > $(@D)/oldest.txt
	$(@D)/bin/python -m pip install --quiet --requirement $(@D)/oldest.txt
	$(@D)/bin/python -m pip install --quiet --no-deps --editable .
	touch $@
