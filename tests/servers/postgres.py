"""A real PostgreSQL on loopback, which asks for a password."""

import os
import pwd
import subprocess

import psycopg

from pairflow.programs.conda import create

PASSWORD = "never-stored-1984"


class Postgres:
    """It refuses to run as root, so for root it runs as nobody."""

    def __init__(self, folder, port):
        self.folder, self.port, self.account = folder, port, {}
        create(folder / "program", "postgresql")
        (folder / "password").write_text(PASSWORD)
        (folder / "data").mkdir(0o700)
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder / "data", nobody.pw_uid, nobody.pw_gid)
        self._call("initdb", "-U", "desk", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8")
        self.address = f"postgresql://desk:{PASSWORD}@127.0.0.1:{port}/postgres"

    def _call(self, program, *arguments):
        command = [self.folder / "program/bin" / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, check=True, **self.account)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off"
        self._call("pg_ctl", "start", "--wait", "--log=data/log", "-o", options)

    def stop(self):
        if (self.folder / "data/postmaster.pid").exists():
            self._call("pg_ctl", "stop", "--mode=fast")

    def execute(self, statement, rows=None):
        with psycopg.connect(self.address) as connection, connection.cursor() as cursor:
            cursor.executemany(statement, rows) if rows else cursor.execute(statement)
