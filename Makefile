PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
READY := .venv/.installed
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint format vision bounds

demo: $(READY)
	$(BIN)/eventlens demo

# `make test SLOW=1` adds the tests that are marked slow.
test: $(READY)
	$(BIN)/python -m pytest --numprocesses logical --dist loadfile $(if $(SLOW),,-m "not slow")

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# Adds the extras that run models, whose tests are skipped without them. torch goes first, so that
# the extra keeps this version.
vision: $(READY)
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable ".[vision,meaning,ner]"

# Runs the tests at every lower bound, then on the newest Python. See scripts/bounds.py --help.
bounds: $(READY)
	$(BIN)/python scripts/bounds.py $(ARGS)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable ".[dev]"
	$(BIN)/python -m compileall -q src
	touch $@
