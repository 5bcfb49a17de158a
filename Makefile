PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
FOR_TRAINING := .venv/.installed-for-training

.PHONY: setup train test lint test-install test-cluster test-clients test-firefox test-gpu test-lowest

setup: $(INSTALLED)

$(FOR_TRAINING): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("Fourfold needs Python 3.11 to 3.14: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable .
	@touch $@

$(INSTALLED): $(FOR_TRAINING)
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	@touch $@

train: $(FOR_TRAINING)
	$(BIN)/fourfold train connect_four minutes=2

test: setup
	$(BIN)/pytest --numprocesses 2

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

test-install: setup
	.ci/check-install

test-cluster: setup
	.ci/offline $(BIN)/pytest tests/training/cluster

# Later versions of Playwright send a command that Firefox lacks.
test-firefox: setup
	$(BIN)/python -m pip install --upgrade --target .venv/for-firefox 'playwright==1.63.*'
	PYTHONPATH=.venv/for-firefox TEST_BROWSER=firefox $(BIN)/pytest tests/cli/web/browser

test-gpu: setup
	@$(BIN)/python -c 'from fourfold.agents.networks.devices import resolve_device as find; find("auto") != "cpu" or exit("There is no GPU here: neither cuda nor mps.")'
	$(BIN)/pytest tests/training/runs/test_devices.py
	$(BIN)/fourfold train connect_four_resnet_gpu device=auto minutes=2
	$(BIN)/fourfold train four_by_four:teams algorithm=ppo device=auto minutes=1

# Each dependency at the lowest version that pyproject.toml allows. To spare a large download, give
# a torch that is at hand, as in: make test-lowest TORCH=2.13.0
test-lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	grep -oE '"[a-z0-9-]+>=[0-9.]+' pyproject.toml | grep -v setuptools | tr -d '"' \
		| sed -E 's/>=/==/; $(if $(TORCH),s/^torch==.*/torch==$(TORCH)/)' > .venv-lowest/lowest.txt
	.venv-lowest/bin/python -m pip install --constraint .venv-lowest/lowest.txt --editable '.[dev]'
	.venv-lowest/bin/pytest --numprocesses 2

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
