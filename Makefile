PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
STAGE := build/stage

.PHONY: demo tools test lint generate bench clean

# `impact` exits 1 when it finds dependents, which is what the demo is there to show.
demo: $(VENV)/.installed
	$(BIN)/taikit impact 5432 examples/homelab; test $$? -eq 1

tools: $(VENV)/.installed-tools

# One worker more than there are cores, since tests also wait. They start thousands of processes, which need bytecode.
test: tools tests/node/node_modules
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n $$(($$(getconf _NPROCESSORS_ONLN) + 1)) --dist worksteal

# mypy and import-linter read the installed layout, in which commands/, server/ and schemas/ are inside taikit.
lint: tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(STAGE) build/lib
	$(BIN)/pip install --quiet --no-deps --target $(STAGE) .
	cd $(STAGE) && $(abspath $(BIN))/mypy --config-file $(CURDIR)/pyproject.toml --cache-dir $(CURDIR)/.mypy_cache -p taikit
	cd $(STAGE) && $(abspath $(BIN))/lint-imports $(CURDIR)/pyproject.toml --no-cache

generate: $(VENV)/.installed
	$(BIN)/python scripts/generate.py

# Timed on a wheel install, because an editable one starts more slowly. LINUX=FOLDER adds Debian's linux-source.
bench:
	rm -rf build/lib build/bench
	$(PYTHON) -m venv build/bench
	build/bench/bin/pip install --quiet ".[test]"
	test -d build/ansible || build/bench/bin/pip install --quiet --no-deps --no-compile --target build/ansible ansible==10.7.0
	status=0; for part in serving.py mcp_door.py "search.py build/ansible $(LINUX)" apps.py operations.py; do \
		build/bench/bin/python benchmarks/$$part || status=1; \
	done; exit $$status

clean:
	rm -rf $(VENV) build dist *.egg-info tests/node/node_modules

# Without npm, the tests that use MCP's TypeScript clients are skipped.
tests/node/node_modules: tests/node/package.json
	if command -v npm >/dev/null; then cd tests/node && npm install --no-package-lock --no-audit --no-fund --loglevel error && touch node_modules; fi

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-tools: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[lint,test]"
	touch $@
