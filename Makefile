PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: setup train test lint test-install test-cluster test-clients

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Fourfold needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	@touch $@

train: setup
	$(BIN)/fourfold train connect_four minutes=2

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

test-install: setup
	.ci/check-install

test-cluster: setup
	.ci/offline $(BIN)/pytest tests/training/cluster

# RLlib pins another Gymnasium, so it gets a virtual environment of its own.
.venv-rllib/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-rllib
	.venv-rllib/bin/python -m pip install $(shell grep '^torch==' constraints.txt) 'ray[rllib]==2.61.*' --editable .
	@touch $@

test-clients: setup .venv-rllib/.installed
	$(BIN)/python -m pip install --constraint constraints.txt 'torchrl==0.15.*'
	$(BIN)/pytest tests/training/test_torchrl.py
	$(BIN)/python examples/own_agent.py
	$(BIN)/python examples/maskable_ppo.py
	$(BIN)/python examples/torchrl_ppo.py
	.ci/offline .venv-rllib/bin/python examples/rllib_teams.py
