"""Threads on a PostgreSQL server that several workers share. Needs the extra `postgres`."""
