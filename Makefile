PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run demo test benchmark chaos load lint format services services-stop

install: .venv/.installed

run: install
	$(BIN)/memstream serve $(ARGS)

demo: install
	$(BIN)/memstream demo

test: lint
	$(BIN)/memstream download
	$(BIN)/python deploy/local/services.py build
	$(BIN)/python deploy/local/tools.py
	$(BIN)/pytest $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: .venv/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/python topics/generate_schemas.py
	$(BIN)/python dashboards/generate.py
	$(BIN)/python -m codegen

# DATA is a folder of turns.jsonl and questions.jsonl; `memstream convert` makes one.
benchmark: install
	@test -d "$(DATA)" || { echo "usage: make benchmark DATA=folder"; exit 2; }
	PYTHONPATH=deploy/local $(BIN)/python benchmarks/side_by_side.py "$(DATA)"
	PYTHONPATH=deploy/local $(BIN)/python benchmarks/scale.py "$(DATA)"

chaos: install
	PYTHONPATH=deploy/local:benchmarks $(BIN)/python -m chaos $(ARGS)

load: install
	@test -d "$(DATA)" || { echo "usage: make load DATA=folder"; exit 2; }
	PYTHONPATH=deploy/local:benchmarks $(BIN)/python -m load "$(DATA)" $(ARGS)

services:
	$(PYTHON) deploy/local/services.py start

services-stop:
	$(PYTHON) deploy/local/services.py stop

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Memstream needs Python 3.11 or later: set PYTHON=")'
	$(PYTHON) -m venv .venv

# topics.json is copied into the environment, so a change to it needs a new install.
.venv/.installed: pyproject.toml topics/topics.json | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.dev: pyproject.toml topics/topics.json | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@# It pins an older protobuf, which its client does not use.
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps mem0ai==2.2.1
	@touch $@ .venv/.installed
