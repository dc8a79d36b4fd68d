PYTHON ?= python3
BIN := .venv/bin
# How many times more examples the property tests try under `make accuracy` than under `make test`.
PROMISE_SCALE ?= 20

.PHONY: accuracy demo test test-peers lint fixtures pictures bench constraints

demo: .venv/installed
	@$(BIN)/auditor demo
	@echo
	@echo "To put auditor on your PATH: . $(BIN)/activate"

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --ignore tests/peers

# Independent servers and real agent frameworks, each in a process of its own on loopback.
include tests/peers/*.mk
test-peers: .venv/installed-dev $(PEERS)
	$(BIN)/pytest -q tests/peers

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@# import-linter walks folders, so it is given them as the wheel lays them out.
	@rm -rf .venv/tree && mkdir .venv/tree && cp -R auditor pyproject.toml .venv/tree
	@cp -R connectors .venv/tree/auditor
	cd .venv/tree && ../bin/lint-imports --no-cache

# Records every fixture again, from the fake servers in tests/fakes, and writes the JSON Schema.
fixtures: .venv/installed-dev
	$(BIN)/python -m tests.record
	$(BIN)/auditor checks schema > checks/check.schema.json

# The README's pictures, from the demo. Needs Chromium.
pictures: .venv/installed-dev
	$(BIN)/python -m tests.pictures

accuracy: .venv/installed-dev
	$(BIN)/python -m tests.accuracy
	PROMISE_SCALE=$(PROMISE_SCALE) $(BIN)/pytest -q -n auto tests/promises

.venv/peers/fourgate:
	$(PYTHON) -m venv $@.new
	$@.new/bin/pip install -q --disable-pip-version-check fourgate==0.3.0
	mv $@.new $@

# The package on npm is metered, so this is the open-source build that its README gives.
AGENTSKEPTIC_REPOSITORY ?= https://github.com/jwekavanagh/agentskeptic.git
.venv/peers/node22:
	micromamba create -q -y -p $(CURDIR)/$@ -c conda-forge nodejs=22

.venv/peers/agentskeptic: | .venv/peers/node22
	rm -rf $@.new && git -c advice.detachedHead=false clone -q --branch v8.8.3 $(AGENTSKEPTIC_REPOSITORY) $@.new
	cd $@.new && export PATH="$(CURDIR)/.venv/peers/node22/bin:$$PATH" AGENTSKEPTIC_TELEMETRY=0 && \
		npm ci --silent --ignore-scripts --workspaces=false --no-audit --no-fund && npm run --silent build
	mv $@.new $@

bench: .venv/installed-dev .venv/peers/fourgate .venv/peers/agentskeptic .venv/peers/databases
	$(BIN)/python -m benchmarks

# Pins the newest versions that pyproject.toml allows.
constraints:
	rm -rf .venv && $(PYTHON) -m venv .venv && $(BIN)/pip install -q -e '.[dev]' -U setuptools
	$(BIN)/pip freeze --all --exclude pip --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "auditor needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@ .venv/installed
