"""Cards, episodes and their sources, to rows and back."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, null, select

from spatial_memory.store import tables
from spatial_memory.values import Card, Episode, Source, Usage, digest

Row = dict[str, Any]


def row_of(value: Any) -> Row:
    """A dataclass's fields, without the deep copy that `asdict` makes."""
    return {field.name: getattr(value, field.name) for field in fields(value)}


def source_rows(sources: Iterable[Source | None]) -> dict[Source | None, Row]:
    contents = {source: row_of(source) for source in set(sources) if source}
    return {
        source: {"key": digest(content), "question": source.question, "fields": content}
        for source, content in contents.items()
    }


def card_row(card: Card, sources: Mapping[Source | None, Row]) -> Row:
    return row_of(card) | {"source": card.source and sources[card.source]["key"]}


def episode_row(episode: Episode, sources: Mapping[Source | None, Row]) -> Row:
    row = row_of(episode)
    cost = row.pop("cost")
    return row | row_of(cost) | {"source": sources[episode.source]["key"]}


def read_sources(connection: Connection, *where: ColumnElement[bool]) -> dict[str, Source]:
    query = select(tables.sources.c["key", "fields"]).where(*where)
    return {
        key: Source(**content | {"options": tuple(content["options"]), "images": tuple(content["images"])})
        for key, content in connection.execute(query)
    }


def read_cards(connection: Connection, sources: Mapping[str, Source], *where: ColumnElement[bool]) -> list[Card]:
    column = tables.cards.c
    query = select(*(column[field.name] for field in fields(Card))).where(*where).order_by(column.position)
    return [
        Card(id, task, summary, lesson, output, source and sources[source], reward, episode, writer)
        for id, task, summary, lesson, output, source, reward, episode, writer in connection.execute(query)
    ]


def read_episodes(
    connection: Connection, sources: Mapping[str, Source], revision: int, *where: ColumnElement[bool]
) -> list[Episode]:
    """As they stood at `revision`."""
    column = tables.episodes.c
    query = select(
        *column["id", "source", "solver", "cards", "tactic", "status"],
        case((column.settled > revision, null()), else_=column.reward),
        *column["calls", "prompt_tokens", "completion_tokens", "draw", "run", "step", "pass_index", "skipped"],
    )
    found = connection.execute(query.where(column.revision <= revision, *where).order_by(column.position))
    return [
        Episode(id, sources[source], solver, tuple(cards), tactic, status, reward, Usage(calls, prompt, reply), *rest)
        for id, source, solver, cards, tactic, status, reward, calls, prompt, reply, *rest in found
    ]
