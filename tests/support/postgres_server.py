"""A throw-away PostgreSQL server, which listens only on a socket in a private folder."""

import hashlib
import hmac
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from base64 import b64encode
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

PASSWORD = "p@ss/w0rd%secret"


def programs():
    """The folder of the server's programs, or None. Debian keeps them off the PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    return next((Path(program).resolve().parent for program in found if program), None)


def lacking():
    if find_spec("psycopg") is None:
        return "the extra `postgres` is not installed"
    return None if programs() else "PostgreSQL's programs (initdb, postgres) were not found; .ci/programs installs them"


def _verifier(password):
    """As PostgreSQL stores a password, but hashed once. Its own 4,096 rounds are most of the time to connect."""
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), b"salt", 1)
    client, server = (hmac.digest(salted, name, "sha256") for name in (b"Client Key", b"Server Key"))
    salt, stored, server = (b64encode(one).decode() for one in (b"salt", hashlib.sha256(client).digest(), server))
    return f"SCRAM-SHA-256$1:{salt}${stored}:{server}"


class PostgresServer:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="stepwell-pg-", dir="/tmp"))  # a socket's path must be short
        self._log = self.folder / "log"
        self._user = {}
        if os.geteuid() == 0:  # the server refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        (self.folder / "password").write_text(_verifier(PASSWORD))
        (self.folder / "password").chmod(0o644)
        options = ["-U", "tester", "-A", "password", "--pwfile=password", "-E", "UTF8", "--no-locale", "--no-sync"]
        assert self._spawn("initdb", *options).wait() == 0, self._log.read_text()
        self.start()

    def _spawn(self, program, *arguments):
        with self._log.open("a") as log:
            command = [programs() / program, "-D", "data", *arguments]
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **self._user)

    @property
    def running(self):
        return self._process.poll() is None

    def start(self):
        """As a child, not a daemon, so that whatever stops the tests' process group stops the server too."""
        self._log.write_text("")
        self._process = self._spawn("postgres", "-h", "", "-k", self.folder, "--max_connections=30", "--fsync=off")
        while "ready to accept connections" not in self._log.read_text():
            assert self.running, self._log.read_text()
            time.sleep(0.02)

    def stop(self, mode="fast"):
        """`immediate` is a crash."""
        self._process.send_signal({"fast": signal.SIGINT, "immediate": signal.SIGQUIT}[mode])
        self._process.wait()

    def empty_database(self):
        url = f"postgresql://tester:{quote(PASSWORD, safe='')}@/postgres?host={self.folder}"
        sql(url, "DROP SCHEMA IF EXISTS stepwell CASCADE")
        return url

    def remove(self):
        if self.running:
            self.stop("immediate")
        shutil.rmtree(self.folder)


def sql(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True, options="-c search_path=stepwell") as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None
