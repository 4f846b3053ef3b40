PYTHON ?= python3
BIN := .venv/bin

.PHONY: test test-install demo lint proof term bench pins

test: .venv/.ready  ## the tests, with a few seeds
	$(BIN)/python -m pytest -n auto --dist loadgroup -q

test-install: .venv/.ready  ## a wheel and a git URL, in new environments
	$(BIN)/python -m pytest -q tests/installed

demo: .venv/.ready  ## grade a synthetic class of 30
	$(BIN)/set16 demo

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

proof: .venv/.ready  ## no false verdict over 200 seeds
	$(BIN)/set16 verify --seeds 200

term: .venv/.ready  ## many long random terms
	SET16_TERMS=60 SET16_STEPS=150 $(BIN)/python -m pytest -n auto -q tests/operations/test_term.py

bench: .venv/.ready  ## ratios against stock nbgrader
	$(BIN)/python -m benchmarks

pins:  ## renew requirements.txt; needs uv
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate -q -o requirements.txt

.venv/.ready: requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -r requirements.txt
	$(BIN)/python -m pip install -q --no-deps --no-build-isolation -e .
	touch $@
