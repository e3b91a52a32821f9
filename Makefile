PYTHON ?= python3
BIN := .venv/bin
# The folder with wikis/, cards/, mcp/, history/ and labelled/; see docs/benchmarks.md.
DATA ?= ../shared/data

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/mulu demo

test: .venv/installed-dev
	$(BIN)/python -m compileall -q analyzers data pipeline schemas
	$(BIN)/pytest -q

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/types/mulu
	for folder in analyzers data pipeline schemas; do ln -sfn ../../../$$folder build/types/mulu/$$folder; done
	MYPYPATH=build/types $(BIN)/mypy -p mulu

bench: .venv/installed-dev
	$(BIN)/python tests/benchmarks/speed.py $(DATA)
	$(BIN)/python tests/benchmarks/server_load.py $(DATA)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[dev]"
	touch $@ .venv/installed
