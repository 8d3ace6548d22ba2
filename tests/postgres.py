"""A real PostgreSQL server on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest

from tests.kafka.broker import free_port

USER, PASSWORD = "shop", "tiny-teapot-42"


def programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).parent if found else pytest.skip("needs PostgreSQL's server")


class Postgres:
    def __init__(self, language="C"):
        self._language = language

    def __enter__(self):
        self.port = free_port()
        self._programs, self._folder = programs(), Path(tempfile.mkdtemp())
        self._identity = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}  # It refuses to run as root.
        (self._folder / "password").write_text(PASSWORD)
        if self._identity:
            shutil.chown(self._folder, **self._identity)
        self._run("initdb", "--username", USER, "--pwfile=password", "--auth=scram-sha-256", "-EUTF8", "--no-sync")
        if self._language != "C":
            subprocess.run(["localedef", "-fUTF-8", "-i", self._language, self._folder / self._language], check=True)
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -k '' -c listen_addresses=127.0.0.1 -c wal_level=logical -c fsync=off"
        self._run("pg_ctl", "start", "--log=log", "--options", f"{options} -c lc_messages={self._language}")

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def url(self, database="postgres"):
        return f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, encoding="UTF8"):
        """Return the URL of an empty database."""
        name = f"shop_{uuid.uuid4().hex[:8]}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata=data", *arguments]
        env = {"PATH": os.environ["PATH"], "LOCPATH": str(self._folder)}
        subprocess.run(command, cwd=self._folder, env=env, check=True, stdout=subprocess.DEVNULL, **self._identity)
