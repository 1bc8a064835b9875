import csv
import json
import shutil

import pytest

from spatial_memory import InputError, write_report
from spatial_memory.cli import run_command
from tests.support import world
from tests.support.browser import off_thread
from tests.support.server import ScriptedServer

PLAN = """
title = "Rooms </title><b>"
description = "Two memories, their controls and a transfer."
[settings]
passes = 2
embedder = "vllm/e"
embedder_url = "{url}"
[models]
small = {{ name = "vllm/a", url = "{url}" }}
large = {{ name = "vllm/b", url = "{url}" }}
[data]
rooms = "data/questions.jsonl"
[arms]
from-small = {{ method = "sma", bank = {{ model = "small" }} }}
[experiments.main]
title = "Main results"
models = ["small"]
arms = ["none", "memp", "sma"]
controls = {{ sma = ["blank-cards"] }}
curve = true
diagnostics = true
[experiments.transfer]
title = "Transfer"
models = ["large"]
arms = ["from-small"]
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    home = tmp_path_factory.mktemp("study")
    world.write_questions(home / "data", 48)
    with ScriptedServer(world.helped_by_cards) as server:
        (home / "plan.toml").write_text(PLAN.format(url=server.url))
        assert off_thread(run_command, ["study", str(home / "plan.toml"), "--out", str(home / "out")]) == 0
    return home / "out"


@pytest.fixture
def edited(finished, tmp_path):
    def edit(change):
        out = shutil.copytree(finished, tmp_path / "out")
        change(study := json.loads((out / "study.json").read_text()))
        (out / "study.json").write_text(json.dumps(study))
        return out

    return edit


def test_it_shows_every_table_and_curve_and_leads_to_each_run(page, finished):
    study = json.loads((finished / "study.json").read_text())
    page.goto((finished / "report.html").as_uri())
    assert page.title() == "Rooms </title><b>"
    assert page.inner_text("h1") == "Memory helped in 3 of 3 comparisons"
    assert study["curves"] and {"Main results", "Transfer"} <= set(page.locator("h2").all_inner_texts())
    for record in (*study["tables"], *study["curves"]):
        assert page.inner_text(f"[id='figure-{record['name']}'] h3") == record["title"]
        assert (finished / "tables" / f"{record['name']}.tex").exists()
    assert page.locator("section", has_text="Transfer").first.locator(".mark circle").count()
    assert page.locator("figure", has_text="Accuracy by the mean score").locator(".mark .fill").count()
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#runs").get_by_role("link", name="from-small", exact=True).click()
    assert page.inner_text("h1") == "Memory helped"


def test_a_csv_holds_numbers_where_the_page_has_text(finished):
    table = next(each for each in json.loads((finished / "study.json").read_text())["tables"] if each["kind"] == "gain")
    with (finished / "tables" / f"{table['name']}.csv").open(encoding="utf-8-sig") as file:
        row = next(csv.DictReader(file))
    entry = table["rows"][0]["entries"][0]
    figures = [float(row[f"rooms{end}"]) for end in ("", " low", " high")]
    assert figures == pytest.approx([entry["value"], entry["low"], entry["high"]], abs=1e-4)


def test_the_verdict_is_the_corrected_one(edited):
    out = edited(lambda study: [each.update(verdict="can't tell") for each in study["comparisons"]])
    assert "tell whether memory helps</h1>" in write_report(out).read_text()


def test_averages_over_other_data_sets_are_not_taken_for_one_another(edited):
    def average_thrice(study):
        one = study["comparisons"][0] | {"data": "Average"}
        hurt = {"gain": one["gain"] | {"points": -40.0}, "verdict": "hurt"}
        study["comparisons"] = [one, one | {"section": "Again"}, one | hurt | {"section": "Elsewhere"}]

    page = write_report(edited(average_thrice)).read_text()
    assert "Memory helped in 1 and hurt in 1 of 2 comparisons</h1>" in page and "Elsewhere · small · Average" in page


def test_a_study_with_nothing_finished_has_a_report(edited):
    def unfinish(study):
        study.update(comparisons=[], findings=[], warnings=["Pending: the server is down"])
        for cell in study["cells"]:
            cell.update(status="pending", accuracy=None)
        for curve in study["curves"]:
            curve["series"] = []

    page = write_report(edited(unfinish)).read_text()
    assert "Nothing is compared with no memory yet" in page and "the server is down" in page


def test_a_table_is_never_written_outside_the_folder(edited, tmp_path):
    write_report(edited(lambda study: study["tables"][0].update(name="../../escaped")))
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda study: study["cells"][0].update(folder="../other"), "names a run outside its folder"),
        (lambda study: study["tables"][0]["columns"].append("more"), "does not fit its columns"),
        (lambda study: study.pop("cells"), r"study\.json is damaged \(cells"),
        (lambda study: study.update(format=99), "newer release"),
    ],
)
def test_bad_records_get_a_clear_error(edited, change, message):
    with pytest.raises(InputError, match=message):
        write_report(edited(change))
