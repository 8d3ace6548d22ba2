import os
import subprocess
import sys

import pytest

from tests.kafka.broker import Broker, missing_tools
from tests.kafka.pipeline import Pipeline


@pytest.fixture(scope="session")
def kafka_tools():
    if missing := missing_tools():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"a real Kafka broker needs {' and '.join(missing)}")


@pytest.fixture(scope="session")
def broker(kafka_tools, tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture(scope="session")
def compiled():
    """So that no test spends its patience on the compiler."""
    subprocess.run([sys.executable, "-c", "from streammine.stream import warm_up; warm_up()"], check=True)


@pytest.fixture
def pipeline(broker, compiled, tmp_path):
    with Pipeline(broker.address, tmp_path) as made:
        yield made
