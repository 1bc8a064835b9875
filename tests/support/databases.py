"""Fixtures that give a test a place for a new bank, on each database."""

import os
import uuid

import pytest


@pytest.fixture(scope="session")
def postgres_admin():
    """A connection to the server that SMA_TEST_POSTGRES names. `scripts/postgres start` gives such a server."""
    if not os.environ.get("SMA_TEST_POSTGRES"):
        pytest.skip("SMA_TEST_POSTGRES is not set")
    import psycopg

    with psycopg.connect(os.environ["SMA_TEST_POSTGRES"], autocommit=True) as connection:
        yield connection


@pytest.fixture
def postgres_url(postgres_admin):
    """An empty database."""
    from sqlalchemy import make_url

    name = f"sma_test_{uuid.uuid4().hex}"
    postgres_admin.execute(f"CREATE DATABASE {name}")
    yield make_url(os.environ["SMA_TEST_POSTGRES"]).set(database=name).render_as_string(hide_password=False)
    postgres_admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def bank_url(request, tmp_path):
    """Where there is no bank yet: open it with `create=True`."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return {"sqlite": str(tmp_path / "bank.db"), "memory": ":memory:"}[request.param]
