"""A folder's records, read back. The folder may be a stranger's, or from another release."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from spatial_memory.results.scoring import by_arm
from spatial_memory.values import InputError
from spatial_memory.values.errors import explain
from spatial_memory.values.records import CARDS_ONLY, FORMAT, NO_MEMORY, CardRecord, Evaluated, Scored, Summary

Record = TypeVar("Record", bound=BaseModel)

_REMEDY = "Run the command that made the folder again: it rewrites the records and repeats no call."
_JPEG = b"\xff\xd8\xff"


class _Stamp(BaseModel):
    format: int = FORMAT


@dataclass(frozen=True)
class RunRecords:
    summary: Summary
    questions: Mapping[str, Evaluated]  # by id
    arms: Mapping[str, Mapping[str, Scored]]  # by arm, then by question
    cards: Mapping[tuple[int, str], CardRecord]  # by fold and id

    @classmethod
    def read(cls, folder: Path) -> "RunRecords":
        summary = read_summary(folder / "summary.json", Summary)
        questions = {question.id: question for question in _read_lines(folder / "evaluated.jsonl", Evaluated)}
        scored = _read_lines(folder / "predictions.jsonl", Scored)
        scored += _read_lines(folder / "controls.jsonl", Scored) if summary.controls else []
        arms = {arm: {line.id: line for line in lines} for arm, lines in by_arm(scored).items()}
        cards = {(card.fold, card.id): card for card in _read_lines(folder / "cards.jsonl", CardRecord)}
        records = cls(summary, questions, arms, cards)
        if fault := records._disagreement():
            raise InputError(f"The records in {folder} do not agree: {fault}. {_REMEDY}")
        return records

    @property
    def has_memory(self) -> bool:
        return self.summary.method != NO_MEMORY

    @property
    def answers(self) -> Mapping[str, Scored]:
        """Under the method's own arm."""
        return self.arms[self.summary.method]

    @property
    def card_arm(self) -> str:
        """The arm that says most about cards: the one without tactics, where it was run and shows any."""
        alone = self.arms.get(CARDS_ONLY, {}) if CARDS_ONLY in self.summary.controls else {}
        return CARDS_ONLY if any(line.cards for line in alone.values()) else self.summary.method

    def shown(self, line: Scored) -> list[CardRecord]:
        return [self.cards[line.fold, card] for card in line.cards]

    def _disagreement(self) -> str | None:
        summary = self.summary
        if not {NO_MEMORY, summary.method} <= summary.arms.keys():
            return "summary.json lacks one of its arms"
        for name, arm in (summary.arms | summary.controls).items():
            lines = self.arms.get(name, {})
            if not lines or len(lines) != arm.questions or lines.keys() != self.questions.keys():
                return f"the answers of the arm {name!r} are not those to the questions in evaluated.jsonl"
            if any(not 0 <= (line.reward or 0) <= 1 for line in lines.values()):
                return f"the arm {name!r} has a reward outside 0 to 1"
        showing = [*self.answers.values(), *self.arms[self.card_arm].values()]
        if any((line.fold, card) not in self.cards for line in showing for card in line.cards):
            return "cards.jsonl lacks a card that was shown"
        if any(not 0 <= question.chance < 1 for question in self.questions.values()):
            return "evaluated.jsonl has a chance outside 0 to 1"
        return None


def read_summary(path: Path, kind: type[Record]) -> Record:
    content = _read(path)
    if (found := _parsed(content, _Stamp, path).format) > FORMAT:
        raise InputError(f"{path} has format {found}, from a newer release. Upgrade spatial-memory-agent to read it.")
    return _parsed(content, kind, path)


def read_thumbnails(folder: Path, digests: Iterable[str], most_bytes: int) -> dict[str, bytes]:
    """Those that fit, in order. A name is only looked up in the listing, and no link is followed."""
    home = folder / "thumbnails"
    if home.is_symlink() or not home.is_dir():
        return {}
    files = {entry.name: entry for entry in os.scandir(home) if entry.is_file(follow_symlinks=False)}
    found = {}
    for digest in dict.fromkeys(digests):
        if (entry := files.get(f"{digest}.jpg")) and entry.stat().st_size <= most_bytes:
            content = Path(entry).read_bytes()
            most_bytes -= len(content)
            if content.startswith(_JPEG):
                found[digest] = content
    return found


def _read_lines(path: Path, kind: type[Record]) -> list[Record]:
    lines = enumerate(_read(path).split(b"\n"), 1)
    return [_parsed(line, kind, path, number) for number, line in lines if line.strip()]


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path} is missing. {_REMEDY}")
    return path.read_bytes()


def _parsed(content: bytes, kind: type[Record], path: Path, line: int | None = None) -> Record:
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        place = f" at line {line}" if line else ""
        raise InputError(f"{path} is damaged{place} ({explain(error):.300}). {_REMEDY}") from None
