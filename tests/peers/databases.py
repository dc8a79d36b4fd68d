"""Real PostgreSQL, MariaDB and MySQL servers, each in a temporary folder and on a loopback port."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import OperationalError

from tests.peers.processes import PEERS, running

INSTALLED = PEERS / "databases"
PASSWORD = "Secret p@ss/word"  # of the account that the auditor uses
_ENV = os.environ | {"LD_LIBRARY_PATH": ":".join(map(str, INSTALLED.glob("usr/lib/*-linux-gnu")))}
_OPTIONS = {"env": _ENV, "user": "nobody" if os.geteuid() == 0 else None}  # Neither runs as root.


class Server:
    def __init__(self, url, folder):
        """`url` is the administrator's, up to the name of a database."""
        self.url, self.folder = url, folder

    def execute(self, *statements, database=""):
        """Gives the last statement's rows."""
        url = f"{self.url}/{database}"
        with create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as db:
            for statement in statements:
                result = db.exec_driver_sql(statement.replace("%", "%%"))
            return result.all() if result.returns_rows else None

    def is_ready(self):
        try:
            return bool(self.execute("SELECT 1"))
        except OperationalError:
            return False

    def reader_url(self, database):
        """The auditor's URL, as a user would write it."""
        scheme, host = self.url.partition("+")[0], self.url.partition("@")[2]
        return f"{scheme}://reader:{quote(PASSWORD, safe='')}@{host}/{database}"


@contextmanager
def _folder():
    with TemporaryDirectory() as name:
        if _OPTIONS["user"]:
            shutil.chown(name, _OPTIONS["user"])
        yield Path(name)


def _run(*words, folder, **more):
    done = subprocess.run(words, cwd=folder, capture_output=True, **_OPTIONS, **more)
    assert done.returncode == 0, done.stderr.decode()


@contextmanager
def _started(command, url, folder):
    def server(port):
        return Server(f"{url}@127.0.0.1:{port}", folder)

    with running(command, folder, lambda port: server(port).is_ready(), **_OPTIONS) as port:
        yield server(port)


@contextmanager
def postgresql(primary=None):
    """With a `primary`, this is a standby that follows it."""
    [programs] = INSTALLED.glob("usr/lib/postgresql/*/bin")
    with _folder() as folder:
        data = folder / "data"
        if primary:
            host = primary.url.replace("+psycopg", "")
            _run(programs / "pg_basebackup", "-d", host, "-D", data, "-RN", "-cfast", folder=folder)
        else:
            _run(programs / "initdb", "-U", "postgres", "-E", "UTF8", "-N", data, folder=folder)
            rules = "host all reader 127.0.0.1/32 scram-sha-256\n"
            rules += "host all,replication postgres 127.0.0.1/32 trust\n"
            (data / "pg_hba.conf").write_text(rules)

        def command(port):
            return programs / "postgres", "-D", data, "-h127.0.0.1", f"-p{port}", "-k", "", "-F"

        with _started(command, "postgresql+psycopg://postgres", folder) as server:
            if not primary:
                server.execute(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'")
            yield server


@contextmanager
def mariadb(server_id=1):
    with _folder() as folder:
        share = INSTALLED / "usr/share"
        [share] = (file.parent for file in share.glob("*/*_system_tables.sql"))
        start = [INSTALLED / "usr/sbin/mariadbd", "--no-defaults", f"--datadir={folder}"]
        start += [f"--lc-messages-dir={share}", "--innodb-log-file-size=8M"]
        script = "CREATE DATABASE mysql;\nUSE mysql;\nSET @auth_root_socket = NULL;\n"
        for name in ("system_tables", "performance_tables", "system_tables_data"):
            script += next(share.glob(f"*_{name}.sql")).read_text()
        _run(*start, "--bootstrap", folder=folder, input=script.encode())
        with _mysql_server(start, server_id, folder) as server:
            yield server


@contextmanager
def mysql(server_id=1):
    with _folder() as folder:
        start = [PEERS / "mysql/bin/mysqld", "--no-defaults", f"--datadir={folder}/data"]
        _run(*start, "--initialize-insecure", folder=folder)
        with _mysql_server([*start, "--mysqlx=OFF"], server_id, folder) as server:
            yield server


@contextmanager
def _mysql_server(start, server_id, folder):
    def command(port):
        address = "--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"
        replication = f"--server-id={server_id}", "--log-bin=log"
        return *start, *address, *replication, "--character-set-server=utf8mb4"

    with _started(command, "mysql+pymysql://root", folder) as server:
        server.execute(f"CREATE USER IF NOT EXISTS reader IDENTIFIED BY '{PASSWORD}'")
        yield server
