"""Studies on a PostgreSQL server, for workers on many machines."""

from contextlib import ExitStack
from typing import Any

from sqlalchemy import URL
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

from bayesopt_kit.extras import needing
from bayesopt_kit.storage.database import Database

with needing("psycopg[binary]", "PostgreSQL"):
    import psycopg

# Each side gives up within a minute on a peer that has gone silent. The URL may override ours.
CLIENT_SETTINGS = {
    "connect_timeout": 10,
    "keepalives_idle": 20,
    "keepalives_interval": 5,
    "keepalives_count": 4,
    "tcp_user_timeout": 40_000,
}
SERVER_SETTINGS = """
    SET tcp_keepalives_idle = 20;
    SET tcp_keepalives_interval = 5;
    SET tcp_keepalives_count = 4;
    SET tcp_user_timeout = '40s';
    SET idle_in_transaction_session_timeout = '10min';
    SET default_transaction_isolation = 'read committed';
"""


class Postgresql(Database):
    dialect = PGDialect_psycopg(paramstyle="pyformat")
    driver_errors = (psycopg.Error,)

    def __init__(self, url: URL) -> None:
        self._url = url
        self.label = str(
            URL.create("postgresql", url.username, None, url.host, url.port, url.database)
        )

    def has_table(self, name: str) -> bool:
        return self.run("SELECT to_regclass(%s) IS NOT NULL", (name,))[0][0]

    def now(self) -> float:
        return self.run("SELECT date_part('epoch', clock_timestamp())")[0][0]

    def _connect(self, cleanup: ExitStack) -> Any:
        _, arguments = self.dialect.create_connect_args(self._url)
        connection = psycopg.connect(autocommit=True, **(CLIENT_SETTINGS | arguments))
        cleanup.callback(connection.close)
        connection.execute(SERVER_SETTINGS)
        return connection

    def _begin(self, key: int) -> None:
        self.run(f"BEGIN; SELECT pg_advisory_xact_lock({key:d})")

    def _should_retry(self, error: Any, attempt: int) -> bool:
        """A connection may have gone stale during a long trial; a new one gets one try."""
        if self._in_transaction or self._cursor is None or attempt > 1:
            return False
        self.close()
        return True

    def _explain(self, error: Any) -> str:
        message = str(error)
        query = self._url.normalized_query
        for secret in (
            self._url.password,
            *query.get("password", ()),
            *query.get("sslpassword", ()),
        ):
            if secret:
                message = message.replace(secret, "***")
        return message
