"""A real MariaDB and a real PgBouncer, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.database.support import Tables
from tests.kafka.broker import free_port
from tests.postgres import PASSWORD, USER
from tests.runtime.program import until


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(f"needs {name}")


def listen(command, port, **options):
    """Start a server, and return its process once it takes connections."""
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **options)

    def is_up():
        assert process.poll() is None, f"{command[0]} has ended"
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return True

    until(is_up, command[0])
    return process


class MariaDB:
    """It speaks German, so that no test can pass by the wording of an error."""

    def __enter__(self):
        self.port = free_port()
        self._folder = Path(tempfile.mkdtemp())
        self._options = ["--no-defaults", f"--datadir={self._folder}/data", "--innodb-log-file-size=8M"]
        self._options += ["--user=root"] if os.geteuid() == 0 else []
        (self._folder / "data").mkdir()
        install = [program("mariadb-install-db"), *self._options, "--skip-test-db", "--skip-name-resolve"]
        subprocess.run(install, check=True, capture_output=True)
        (self._folder / "init.sql").write_text(f"GRANT ALL ON *.* TO {USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        command = [program("mariadbd"), *self._options, f"--init-file={self._folder}/init.sql", "--lc-messages=de_DE"]
        command += [f"--port={self.port}", "--bind-address=127.0.0.1", f"--socket={self._folder}/socket"]
        self._process = listen([*command, "--skip-name-resolve", "--innodb-flush-log-at-trx-commit=2"], self.port)

    def crash(self):
        self._process.kill()
        self._process.wait()

    def url(self, database="mysql"):
        return f"mysql://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """Return the URL of an empty database, whose defaults hold few names and tell fewer apart."""
        name = f"shop_{uuid.uuid4().hex[:8]}"
        Tables(self.url()).execute(f"CREATE DATABASE {name} COLLATE latin1_general_ci")
        return self.url(name)


@contextmanager
def pgbouncer(postgres):
    """Give the port of a pool in which each transaction finds its session as if it were another."""
    port, identity = free_port(), {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text(f'"{USER}" "{PASSWORD}"\n')
        Path(folder, "pool.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\nserver_reset_query_always = 1\n"
        )
        process = listen([program("pgbouncer"), "pool.ini"], port, cwd=folder, **identity)
        try:
            yield port
        finally:
            process.kill()
            process.wait()
