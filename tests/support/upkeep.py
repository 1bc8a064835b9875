"""Banks to keep in shape, and ways to see all that one holds."""

from pathlib import Path

from sqlalchemy import inspect

from spatial_memory import Agent, Bank
from spatial_memory.values import Card, Source
from tests.support import world

SIDES = "Is the mug left of the sink?"


def card(id, lesson, task=SIDES, **fields):
    return Card(id, task, "A summary.", lesson, **fields)


def source(name, text=SIDES):
    return Source(f"digest-{name}", text, images=(f"image-{name}",), id=name)


def bank_of(cards, episodes=(), location=":memory:", embedder=world.embed, **settings):
    bank = Bank.open(location, create=True, embedder=embedder)
    bank.store.save_settings({"embedder": bank.embedder.name, "model": "m", "method": "sma"} | settings)
    bank.store.add(episodes, cards)
    return bank


def learner(bank=None, model=world.respond, **options):
    return Agent(model, bank=bank, **{"embedder": world.embed, "method": "sma", "passes": 2} | options)


def tables_of(store):
    """Every table that the database has, known to this code or not, as text."""
    with store.database.read() as connection:
        names = inspect(connection).get_table_names()
        return {
            name: sorted(map(repr, map(tuple, connection.exec_driver_sql(f"SELECT * FROM {name}")))) for name in names
        }


def holders(store, text):
    """The tables, and SQLite's files, in which the text can be found."""
    files = Path(store.location).parent.glob(f"{Path(store.location).name}*") if "://" not in store.location else []
    found = {name for name, rows in tables_of(store).items() if any(text in row for row in rows)}
    return found | {
        file.name for file in files if not file.name.endswith("-shm") and text.encode() in file.read_bytes()
    }
