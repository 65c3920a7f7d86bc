# Paths are relative, so the checkout's own path may hold spaces.
PYTHON ?= python3
PORT ?= 8000
SEEDS ?= 100-199
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.txt --editable

.PHONY: demo test test-long walk faults qualify install install-dev lint bench

demo: install
	@exec $(BIN)/python -m qms demo --port $(PORT)

test: install-dev
	$(BIN)/python -m pytest --numprocesses 2 -m "not long"

test-long: install-dev
	$(BIN)/python -m pytest --numprocesses 2 -m long

walk: install-dev
	WALK_SEEDS=$(SEEDS) $(BIN)/python -m pytest --numprocesses 2 -rfP --show-capture=stdout tests/always -k long_walks

faults: install-dev
	FAULT_KILLS=50 $(BIN)/python -m pytest --capture=no tests/faults

qualify: install-dev
	$(BIN)/python -m tests.qualification.report $(TESTS)

# What the product needs to run.
install: .venv/installed

# That, and the tools of the tests, the linters and the benchmarks.
install-dev: .venv/installed-dev

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) .
	$(BIN)/python -m compileall -q analytics frame apps qms
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) '.[dev]'
	@touch $@

lint: install-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/python -m mypy
	$(BIN)/lint-imports
	$(BIN)/python -W ignore::RuntimeWarning manage.py makemigrations --check --dry-run

bench: install-dev
	@set -e; for name in $$(grep -l '^def main(' benchmarks/*.py | sed 's|/|.|; s|\.py$$||'); do \
		printf '\n# %s\n\n' $$name; $(BIN)/python -m $$name; \
	done
