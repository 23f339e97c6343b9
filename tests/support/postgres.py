"""A real PostgreSQL on loopback, with an ordinary role that owns each test's database."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.programs import require
from tests.support.web import free_port


class Postgres:
    def __init__(self, *, fsync=False):
        self._bin = Path(require("initdb")).resolve().parent
        self.folder = Path(tempfile.mkdtemp(prefix="kitewell-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self.folder, self._user)
        self.port = free_port()
        self._numbers = itertools.count()
        self._run("initdb", "-D", "data", "-U", "admin", "--auth=trust", "--no-sync", "--no-locale", "-E", "UTF8")
        with open(self.folder / "data" / "postgresql.conf", "a") as settings:
            settings.write(f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n")
            settings.write(f"fsync = {fsync}\n")

    def __enter__(self):
        self.start()
        self.sql("CREATE ROLE kitewell LOGIN")
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "-D", "data", "-l", "log", "-w", "start")

    def crash(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def url(self, database, role="kitewell"):
        return f"postgresql://{role}@127.0.0.1:{self.port}/{database}?sslmode=disable"

    def new_database(self):
        """Its URL, for the ordinary role."""
        name = f"gateway{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} OWNER kitewell")
        return self.url(name)

    def sql(self, statement, database="postgres"):
        """As the superuser."""
        return self._run("psql", "-XAtq", "-d", self.url(database, "admin"), "-c", statement).strip()

    def _run(self, program, *arguments):
        ran = subprocess.run(
            [self._bin / program, *arguments], cwd=self.folder, user=self._user, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout


def as_superuser(url):
    return url.replace("kitewell@", "admin@")
