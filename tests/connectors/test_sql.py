"""A `sql` source on SQLite. tests/peers has the same contract on PostgreSQL and MariaDB."""

import pytest

from tests.connectors.credit_database import CreditDatabase
from tests.connectors.sql_contract import SqlContract


@pytest.fixture
def db(tmp_path):
    url = f"sqlite:///{tmp_path}/wallet.db"
    database = CreditDatabase(tmp_path, url, "sqlite:///wallet.db")
    database.execute("PRAGMA journal_mode = WAL")
    return database


class TestSqlite(SqlContract):
    caseless_text, exact_text, naive_time = "TEXT COLLATE NOCASE", "TEXT", "DATETIME"
