"""Fixtures that give a test a place for a new bank, on each database."""

import os
import uuid

import pytest


@pytest.fixture
def postgres_url():
    """An empty database on the server that SMA_TEST_POSTGRES names. `scripts/postgres start` gives such a server."""
    server = os.environ.get("SMA_TEST_POSTGRES")
    if not server:
        pytest.skip("SMA_TEST_POSTGRES is not set")
    import psycopg
    from sqlalchemy import make_url

    name = f"sma_test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield make_url(server).set(database=name).render_as_string(hide_password=False)
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def bank_url(request, tmp_path):
    """Where there is no bank yet: open it with `create=True`."""
    return str(tmp_path / "bank.db") if request.param == "sqlite" else request.getfixturevalue("postgres_url")
