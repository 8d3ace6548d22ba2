PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: install demo quick coverage test lint bench kafka test-oldest-kafka test-kills test-cluster test-debezium test-container

install: $(VENV)/installed

demo: $(VENV)/installed
	$(BIN)/streammine demo

quick: $(VENV)/installed-quick
	$(PYTEST) --quick

coverage: $(VENV)/installed-quick
	$(PYTEST) --quick --cov

test: $(VENV)/installed-dev
	$(PYTEST)

test-oldest-kafka: $(VENV)/installed-dev
	KAFKA_VERSION=3.6.1 $(PYTEST) tests/kafka

test-kills: $(VENV)/installed-dev
	$(BIN)/python -m tests.kafka.kills baskets
	$(BIN)/python -m tests.kafka.kills lines

test-cluster: $(VENV)/installed-dev
	$(BIN)/python -m tests.kafka.faults

test-debezium test-container: test-%: $(VENV)/installed-dev
	$(BIN)/pytest tests/$*

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/installed-bench
	for name in ticks closed export ingest footprint scale chain; do $(BIN)/python -m benchmarks.$$name || exit; done

kafka: $(VENV)/installed
	$(BIN)/python -m tests.kafka.broker

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@ $(VENV)/installed
