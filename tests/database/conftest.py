import pytest

from tests.database.servers import MariaDB
from tests.database.support import Tables
from tests.postgres import Postgres
from tests.runtime.conftest import compiled, in_a_clean_folder, start  # noqa: F401


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with MariaDB() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def tables(request, tmp_path):
    if request.param == "sqlite":
        return Tables(f"sqlite:///{tmp_path}/rules.db")
    return Tables(request.getfixturevalue(request.param).new_database())
