"""Chooses the database for a path or a URL."""

from stepwell.storage.database import Database
from stepwell.storage.sqlite import SqliteDatabase


def open_database(location: str) -> Database:
    return SqliteDatabase(location)
