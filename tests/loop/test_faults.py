"""Whole commands, with the default method, against servers, disks and folders that go wrong."""

import asyncio
import random
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.support import world
from tests.support.commands import served
from tests.support.disks import files_of_at_most
from tests.support.server import ScriptedServer, refusal


@pytest.fixture
def job(sma, questions, tmp_path):
    """Gives a function that runs one job, whose server is `job.server`."""

    def run(*more, out="out"):
        return sma("run", questions, *served(run.server), "--passes", "2", "--out", tmp_path / out, "--json", *more)

    with ScriptedServer(world.respond) as run.server:
        yield run


def test_a_server_that_fails_stalls_and_restarts_gives_the_same_result(job):
    chance, midway, seen = random.Random(0), threading.Event(), []

    async def unsteady(call):
        seen.append(call)
        if len(seen) == 30:
            midway.set()
        if len(seen) == 5:
            await asyncio.sleep(60)
        if chance.random() < 0.2:
            return call.hang_up() if chance.random() < 0.3 else refusal(503, "busy", {"retry-after-ms": "1"})
        return world.respond(call)

    def restart():
        midway.wait(60)
        running.close()
        running.enter_context(server)

    with ExitStack() as running:
        server = running.enter_context(ScriptedServer(unsteady))
        (restarting := threading.Thread(target=restart)).start()
        shaken = job("--base-url", server.url, "--timeout", "1", "--lag", "24", out="shaken")
        restarting.join()
    assert len(seen) > 30 and shaken.json == job("--lag", "24").json


def test_a_disk_that_fills_under_the_journal_stops_the_run_and_the_same_command_finishes_it(job):
    whole, needed = job(out="whole").json, len(job.server.calls)
    with files_of_at_most(250_000):
        stopped = job("--concurrency", "2")
    assert (stopped.status, "free space" in stopped.err) == (1, True) and len(job.server.calls) > needed
    assert job().json == whole and len(job.server.calls) <= 2 * needed + 2


@pytest.mark.parametrize("name", [".jpg", "predictions.jsonl", "summary.json", "report.html"])
def test_a_disk_too_full_for_a_result_is_named_and_no_call_is_repeated(job, tmp_path, monkeypatch, name):
    real_open = Path.open

    def full(path, *mode, **options):
        file = real_open(path, *mode, **options)
        if not path.name.endswith(f"{name}.partial"):
            return file
        file.close()
        return real_open(Path("/dev/full"), "wb")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", full)
        stopped = job("--method", "memp")
    assert (stopped.status, f"{name}: No space" in stopped.err) == (1, True)
    assert not list(tmp_path.rglob("*.partial"))
    assert (tmp_path / "out" / "summary.json").exists() == (name == "report.html")
    made = len(job.server.calls)
    assert (job("--method", "memp").status, len(job.server.calls)) == (0, made)


@pytest.mark.parametrize("name", ["run.json", "journal.db", "bank.db"])
def test_a_damaged_file_is_named_and_the_run_comes_back_without_it(job, tmp_path, name):
    first, made = job().json, len(job.server.calls)
    damaged = tmp_path / "out" / name
    damaged.write_bytes(content := damaged.read_bytes()[30:])
    refused = job()
    assert (refused.status, name in refused.err, damaged.read_bytes()) == (2, True, content)
    damaged.unlink()
    again = job().json
    assert (again["arms"], again["learning"]) == (first["arms"], first["learning"])
    repeated = len(job.server.calls) - made
    assert repeated <= again["calls"]["evaluate"] + 1 if name == "journal.db" else not repeated


def test_a_bank_from_a_newer_version_is_refused_by_every_command(job, sma, questions, tmp_path):
    job("--method", "memp")
    with closing(sqlite3.connect(bank := tmp_path / "out" / "bank.db")) as connection, connection:
        connection.execute("UPDATE sma_version SET version_num = '9999'")
    before, made = bank.read_bytes(), len(job.server.calls)
    for refused in (
        job("--method", "memp"),
        sma("learn", questions, "--bank", bank),
        sma("eval", questions, "--bank", bank, "--out", tmp_path / "eval"),
        sma("ask", "Where?", "--bank", bank),
        sma("bank", "list", bank),
    ):
        assert (refused.status, "newer version" in refused.err) == (2, True)
    assert (bank.read_bytes(), len(job.server.calls)) == (before, made)


def test_a_run_is_never_scored_on_a_bank_that_went_on_to_learn_its_test(job, sma, questions, tmp_path):
    job("--method", "memp")
    summary = (tmp_path / "out" / "summary.json").read_text()
    assert sma("learn", questions, "--bank", tmp_path / "out" / "bank.db").status == 0
    refused = job("--method", "memp")
    assert (refused.status, "holds more than this run" in refused.err) == (2, True)
    assert (tmp_path / "out" / "summary.json").read_text() == summary


def test_a_scripts_background_job_can_be_terminated(questions, tmp_path):
    asked = threading.Event()

    async def silent(call):
        asked.set()
        await asyncio.sleep(60)

    with ScriptedServer(silent) as server:
        command = [sys.executable, "-m", "spatial_memory.cli", "eval", questions, *served(server), "--out", tmp_path]
        ignoring = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
        with subprocess.Popen([*ignoring, *command], stderr=subprocess.PIPE, text=True) as process:
            assert asked.wait(60)
            process.send_signal(signal.SIGTERM)
            assert (process.wait(30), "resumes" in process.stderr.read()) == (1, True)
