"""Finished jobs, stored so that a kill at any moment neither loses nor doubles a row."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from locvqa_core.batch.jobs import Result
from locvqa_core.reports.tables import ERROR, Row

_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS jobs (slot TEXT PRIMARY KEY, fingerprint TEXT);
CREATE TABLE IF NOT EXISTS rows (slot TEXT, place INTEGER, row TEXT, picture BLOB, PRIMARY KEY (slot, place));
CREATE TABLE IF NOT EXISTS files (slot TEXT, name TEXT, content BLOB, PRIMARY KEY (slot, name));
"""


class Journal:
    """One result for each slot, replaced whole in one transaction."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path)
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    def is_done(self, slot: str, fingerprint: str) -> bool:
        query = "SELECT 1 FROM jobs WHERE slot = ? AND fingerprint = ?"
        return self._database.execute(query, (slot, fingerprint)).fetchone() is not None

    def record(self, slot: str, fingerprint: str, result: Result) -> None:
        """A job with an error is tried again by the next run, as its cause may have passed."""
        has_error = any(row.status == ERROR for row, _ in result.rows)
        rows = [(slot, at, json.dumps(asdict(row)), picture) for at, (row, picture) in enumerate(result.rows)]
        with self._database as database:
            database.execute("REPLACE INTO jobs VALUES (?, ?)", (slot, None if has_error else fingerprint))
            database.execute("DELETE FROM rows WHERE slot = ?", (slot,))
            database.execute("DELETE FROM files WHERE slot = ?", (slot,))
            database.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", rows)
            database.executemany(
                "INSERT INTO files VALUES (?, ?, ?)", [(slot, *f) for f in result.files.items()]
            )

    def rows(self, slot: str) -> list[Row]:
        query = "SELECT row FROM rows WHERE slot = ? ORDER BY place"
        return [Row(**json.loads(row)) for (row,) in self._database.execute(query, (slot,))]

    def pictures(self, slot: str) -> list[bytes | None]:
        query = "SELECT picture FROM rows WHERE slot = ? ORDER BY place"
        return [picture for (picture,) in self._database.execute(query, (slot,))]

    def files(self, slot: str) -> Iterator[tuple[str, bytes]]:
        return self._database.execute("SELECT name, content FROM files WHERE slot = ?", (slot,))
