import re
import shlex
import shutil
from pathlib import Path

import pytest

from scripts import command_reference
from spatial_memory.cli import build_parser
from tests.support import world
from tests.support.server import ScriptedServer

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def respond(call):
    return world.respond(call) if "room" in call.text.rpartition("End of the notes")[2] else "Yes"


@pytest.fixture
def project(questions, monkeypatch):
    """The folder that the examples assume."""
    monkeypatch.chdir(questions.parent)
    shutil.copy("0.png", "frame.jpg")


@pytest.mark.parametrize("name", ["README.md", "docs/python.md", "docs/extending.md"])
def test_python_examples_run(name, project, capsys):
    with ScriptedServer(respond) as server:
        exec("\n".join(blocks(ROOT / name, "python")).replace("http://localhost:8000/v1", server.url), {})
    assert "no memory" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["README.md", "docs/running.md"])
def test_command_examples_run(name, project, sma, monkeypatch):
    lines = [line for line in commands(ROOT / name) if line[1] in ("run", "ask")]
    assert lines
    with ScriptedServer(respond) as server:
        monkeypatch.setenv("VLLM_BASE_URL", server.url)
        for line in lines:
            finished = sma(*(server.url if "localhost" in word else word for word in line[1:]))
            assert finished.status == 0, finished.err


def commands(page):
    text = "".join(blocks(page, "sh")).replace("\\\n", " ")
    return [shlex.split(re.split(r" [|&>]", line)[0], comments=True) for line in re.findall(r"^\s*sma .*", text, re.M)]


def test_every_command_shown_is_valid():
    shown = [line for page in PAGES for line in commands(page)]
    assert len(shown) > 10
    for line in shown:
        build_parser().parse_args(line[1:])


def test_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)}

    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {path}#{anchor}"


def test_the_command_reference_is_current():
    assert command_reference.PAGE.read_text() == command_reference.page(), "run: python -m scripts.command_reference"
