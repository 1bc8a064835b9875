"""What the benchmarks share: finding the rows, reading them as problems, and the paper's split."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from spatial_memory.data import vlmevalkit
from spatial_memory.data.benchmarks.archives import Archives
from spatial_memory.data.benchmarks.copies import Copy, HubCopy, LocalCopy
from spatial_memory.data.cells import as_label
from spatial_memory.data.files import read_rows
from spatial_memory.data.pictures import Pictures
from spatial_memory.data.questions import read_problems
from spatial_memory.data.rows import Cells, Row
from spatial_memory.data.splitting import halves, sample
from spatial_memory.values.errors import InputError
from spatial_memory.values.problem import Problem


class Benchmark:
    name: ClassVar[str]
    repository: ClassVar[str]  # on the Hugging Face hub
    hub_files: ClassVar[tuple[str, ...]]  # patterns, as are the next two
    other_forms: ClassVar[tuple[str, ...]] = ()  # where else a local copy may keep its rows, tried in order
    image_archives: ClassVar[str] = "*.zip"
    briefing: ClassVar[str]
    abilities: ClassVar[Mapping[str, tuple[str, ...]]] = {}  # by category, as the paper tags them
    paper_delta: ClassVar[float | None] = None  # the paper's similarity threshold, where it gives one

    def __init__(self, path: Path | None = None, *, paper: bool = False) -> None:
        """`paper` asks for the paper's scorer in place of the official one."""
        self.path = path
        self.paper = paper

    def translate(self, cells: Cells) -> Cells:
        """The documented columns that a published row gives."""
        raise NotImplementedError

    def finish(self, problem: Problem) -> Iterable[Problem]:
        """What a row is scored as."""
        return [problem]

    def rows(self, file: Path) -> Iterator[Row]:
        return read_rows(file)

    def paper_split(self, problems: list[Problem]) -> tuple[list[Problem], list[Problem]]:
        return halves(problems)

    def load(self, limit: int | None, seed: int) -> list[Problem]:
        copy = self.copy()
        if self.path and self.path.is_file():
            files = [self.path]
        elif not (files := copy.tables(self.hub_files, (*self.other_forms, "*.tsv"))):
            expected = ", or ".join([" and ".join(self.hub_files), *self.other_forms, "a VLMEvalKit .tsv"])
            raise InputError(f"{copy} is not a copy of {self.name}: expected {expected}")
        archives = Archives(files[0].parent)
        rows = (row for file in files for row in self.rows(file))
        problems = [scored for problem in self.problems(rows, files[0], archives) for scored in self.finish(problem)]
        problems = sample(problems, limit, seed)
        if wanted := archives.wanted(image for problem in problems for image in problem.query.images):
            archives.open(copy.archives(self.image_archives, wanted))
        return problems

    def copy(self) -> Copy:
        if self.path and not self.path.exists():
            raise InputError(f"{self.path} does not exist; it should be a copy of {self.name}")
        if self.path:
            return LocalCopy(self.path if self.path.is_dir() else self.path.parent)
        return HubCopy(self.repository, self.name)

    def problems(self, rows: Iterable[Row], file: Path, archives: Archives | None = None) -> list[Problem]:
        folder, from_kit, ids = file.parent, file.suffix == ".tsv", Counter[str]()
        folders = [folder, folder / "images", folder / "images" / file.stem, folder / file.stem, folder.parent]

        def translate(published: Cells) -> Cells:
            cells = vlmevalkit.translate(published) if from_kit else published
            cells = cells | self.translate(cells) | ({"id": cells["id"]} if from_kit else {})
            if own := as_label(cells.get("id"), "id"):  # a user can't mend a published id that repeats
                ids[own] += 1
                cells["id"] = own if ids[own] == 1 else f"{own}#{ids[own]}"
            return cells

        pictures = Pictures(*folders, elsewhere=archives.image if archives else None)
        return [
            replace(
                problem,
                query=replace(problem.query, briefing=self.briefing),
                abilities=self.abilities.get(problem.category, ()),
            )
            for problem in read_problems(rows, pictures, translate, naming="letter")
        ]
