PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
IN_PARALLEL := --numprocesses 2 --dist loadfile
PYTEST := $(BIN)/pytest $(IN_PARALLEL)
EXTRAS := avro msk protobuf sql xlsx
OLDEST := build/oldest
UV_OLDEST := UV_PYTHON=$(OLDEST) $(BIN)/python -m uv pip

.PHONY: install demo quick coverage test lint bench kafka test-oldest test-oldest-kafka test-kills test-cluster test-debezium test-container

install: $(VENV)/installed

demo: $(VENV)/installed
	$(BIN)/streammine demo

quick: $(VENV)/installed-quick
	$(PYTEST) --quick

coverage: $(VENV)/installed-quick
	$(PYTEST) --quick --cov

test: $(VENV)/installed-dev
	$(PYTEST)

# What users install is at its lower bound. The tools of the tests are as new as that allows.
test-oldest: $(VENV)/installed-dev
	$(BIN)/python -m uv venv --quiet --clear --python $(BIN)/python $(OLDEST)
	$(UV_OLDEST) compile pyproject.toml $(EXTRAS:%=--extra %) --resolution lowest-direct > $(OLDEST)/bounds.txt
	$(UV_OLDEST) install --constraint $(OLDEST)/bounds.txt --editable '.[msk,protobuf,quick]' 'confluent-kafka[schemaregistry]'
	$(OLDEST)/bin/pytest $(IN_PARALLEL) --quick
	$(OLDEST)/bin/pytest $(IN_PARALLEL) tests/database tests/kafka/test_registry.py

test-oldest-kafka: $(VENV)/installed-dev
	KAFKA_VERSION=3.6.1 $(PYTEST) tests/kafka --ignore tests/kafka/test_cluster.py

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
	$(BIN)/python -m compileall -q streammine
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	$(BIN)/python -m compileall -q streammine
	touch $@ $(VENV)/installed
