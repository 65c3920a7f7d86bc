# Paths are relative, so the checkout's own path may hold spaces.
PYTHON ?= python3
PORT ?= 8000
SEEDS ?= 100-199
BIN = .venv/bin

.PHONY: demo test test-long walk faults qualify install lint bench

demo: install
	@exec $(BIN)/python -m qms demo --port $(PORT)

test: install
	$(BIN)/python -m pytest --numprocesses 2 -m "not long"

test-long: install
	$(BIN)/python -m pytest --numprocesses 2 -m long

walk: install
	WALK_SEEDS=$(SEEDS) $(BIN)/python -m pytest --capture=no tests/always -k long_walks

faults: install
	FAULT_KILLS=50 $(BIN)/python -m pytest --capture=no tests/faults

qualify: install
	$(BIN)/python -m tests.qualification.report $(TESTS)

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement requirements.txt
	$(BIN)/python -m compileall -q analytics frame apps qms
	@touch $@

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/python -m mypy
	$(BIN)/lint-imports
	$(BIN)/python -W ignore::RuntimeWarning manage.py makemigrations --check --dry-run

bench: install
	@set -e; for name in $$(grep -l '^def main(' benchmarks/*.py | sed 's|/|.|; s|\.py$$||'); do \
		printf '\n# %s\n\n' $$name; $(BIN)/python -m $$name; \
	done
