import json

import pytest

from tests.support import world


class Studies:
    """Writes a plan on 24 questions, whose models `a` and `b` are at the given servers, and runs it."""

    def __init__(self, sma, folder):
        self.sma, self.folder, self.out = sma, folder, folder / "out"
        world.write_questions(folder / "data")

    def write(self, body, server, other=None, top=""):
        (self.folder / "plan.toml").write_text(f"""{top}
            [settings]
            passes = 2
            embedder = "vllm/e"
            embedder_url = "{server.url}"
            [models]
            a = {{ name = "vllm/a", url = "{server.url}" }}
            {f'b = {{ name = "vllm/b", url = "{other.url}" }}' if other else ""}
            [data]
            rooms = "data/questions.jsonl"
            {body}
        """)
        return self.folder / "plan.toml"

    def run(self, *options):
        return self.sma("study", self.folder / "plan.toml", "--out", self.out, "--json", *options)

    @property
    def record(self):
        return json.loads((self.out / "study.json").read_text())

    def table(self, name):
        """Each entry, by its row's labels and its column."""
        table = next(table for table in self.record["tables"] if table["name"] == name)
        return {
            (*row["labels"], column): entry
            for row in table["rows"]
            for column, entry in zip(table["columns"], row["entries"], strict=True)
        }

    def cell(self, **labels):
        (found,) = [cell for cell in self.record["cells"] if labels.items() <= cell.items()]
        return self.out / found["folder"]

    def summary(self, **labels):
        return json.loads((self.cell(**labels) / "summary.json").read_text())


@pytest.fixture
def studies(sma, tmp_path):
    return Studies(sma, tmp_path)
