PYTHON ?= python3
BIN := .venv/bin
# The folder with wikis/, cards/, mcp/, history/ and labelled/; see docs/benchmarks.md.
DATA ?= $(MULU_DATA)
# The commit that `make bench` times beside this code, and which parts to run. `ratios` needs no peer.
RELEASE ?= 020b401
COMMIT = $(shell git rev-parse --short '$(RELEASE)^{commit}')
PARTS ?= main paths
BENCH := $(CURDIR)/build/bench

.PHONY: demo web test lint bench

demo: .venv/installed
	$(BIN)/mulu demo

# On a copy of the sample, which you can edit to see the page follow.
web: .venv/installed build/web/mulu.toml
	$(BIN)/mulu -C build/web web $(OPTIONS)

build/web/mulu.toml: | .venv/installed
	mkdir -p $(@D)
	cp -R data/demo/wiki data/demo/cards data/demo/tools $(@D)
	$(BIN)/mulu -C $(@D) init --wiki wiki --cards cards --tools tools

test: .venv/installed-dev
	$(BIN)/python -m compileall -q analyzers data pipeline schemas
	MULU_DATA="$(DATA)" $(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/types/mulu
	for folder in analyzers data pipeline schemas; do ln -sfn ../../../$$folder build/types/mulu/$$folder; done
	ln -sfn ../../../pipeline/public/__init__.py build/types/mulu/
	MYPYPATH=build/types $(BIN)/mypy -p mulu

bench: .venv/installed-dev
	@test -d "$(DATA)/wikis" || { echo "Name the data: make bench DATA=FOLDER. See docs/benchmarks.md."; exit 2; }
	@test -n "$(COMMIT)" || { echo "RELEASE must name a commit of this repository."; exit 2; }
	$(MAKE) -s build/bench/commits/$(COMMIT)/installed
	$(MAKE) -s build/bench/tree/installed
	rm -rf build/lib && $(BENCH)/tree/bin/pip install -q --no-deps --force-reinstall .
	-$(if $(filter main,$(PARTS)),$(MAKE) -s -k build/bench/qmd/installed build/bench/python/installed)
	PATH="$(BENCH)/qmd/node_modules/.bin:$$PATH" PEER_PYTHON="$${PEER_PYTHON:-$(BENCH)/python/bin/python}" \
		$(BIN)/python tests/benchmarks/speed.py "$(DATA)" $(PARTS) --release "$(BENCH)/commits/$(COMMIT)/bin/python" \
		--python "$(BENCH)/tree/bin/python" $(OPTIONS)

# The working tree, installed as a user and the other commit have it.
build/bench/tree/installed: pyproject.toml
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/pip install -q .
	touch $@

build/bench/commits/%/installed:
	$(BIN)/python -m venv $(@D)
	git archive --output $(@D)/mulu.tar --prefix mulu/ $*
	$(@D)/bin/pip install -q "$(@D)/mulu.tar"
	touch $@

# qmd needs Node.js 22. Its install scripts fetch model runtimes, which keyword search does not use.
build/bench/qmd/installed:
	mkdir -p $(@D)
	npm install --silent --prefix $(@D) node@22
	PATH="$(BENCH)/qmd/node_modules/.bin:$$PATH" npm install --silent --prefix $(@D) --ignore-scripts @tobilu/qmd@2.8.3
	touch $@

build/bench/python/installed:
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/pip install -q bm25s jieba PyStemmer
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[dev]"
	touch $@ .venv/installed
