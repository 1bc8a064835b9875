"""Downloads, through the hub's own client, from a stand-in for the hub on loopback."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

from spatial_memory.data import benchmark_of
from tests.support.published import FORMS, build

COMMIT = "c" * 40
LOAD = """
import sys
from spatial_memory.data import check_problems, load_problems
from spatial_memory.values.errors import SmaError
for name in sys.argv[1:]:
    try:
        problems = load_problems(name)
        check_problems(problems)
        print(name, len(problems))
    except SmaError as error:
        print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        route = re.match(
            r"(?:/api)?/datasets/([^/]+/[^/]+)(?:/([\w-]+)/[^/]+/?(.*))?", unquote(urlsplit(self.path).path)
        )
        if not route or route[1] not in self.server.copies:
            return self.reply(b"", 404)
        folder, action, name = self.server.copies[route[1]], route[2], route[3]
        if action == "resolve":
            content = (folder / name).read_bytes()
            headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha1(content).hexdigest()}
            if span := re.match(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
                return self.reply(content[int(span[1]) : int(span[2]) + 1], 206, headers)
            return self.reply(content, 200, headers)
        files = [
            {"type": "file", "path": file.relative_to(folder).as_posix(), "size": file.stat().st_size, "oid": "0"}
            for file in folder.rglob("*.*")
        ]
        info = {"id": route[1], "sha": COMMIT}
        return self.reply(json.dumps(files if action in ("tree", "paths-info") else info).encode())

    do_HEAD = do_POST = do_GET

    def reply(self, body, status=200, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def load(tmp_path):
    """Loads benchmarks in a fresh process, for the client reads its settings on import."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.copies = {benchmark_of(name).repository: build(name, tmp_path / "hub") for name in FORMS}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "NO_PROXY": "127.0.0.1",
        }
        yield lambda *names, **settings: subprocess.run(
            [sys.executable, "-c", LOAD, *names], env=environment | settings, capture_output=True, text=True, check=True
        )
        server.shutdown()


def test_only_needed_files_are_downloaded_and_they_then_work_offline(load, tmp_path):
    first = load(*FORMS)
    assert first.stdout.splitlines() == [f"{name} {24 if name == 'sat' else 12}" for name in FORMS]
    assert re.search(r"Downloading [\d.]+ kB of \S+ \(data_chunked_02.zip, data_chunked_03.zip\)", first.stderr)
    published, cached = ({file.name for file in (tmp_path / top).rglob("*.*")} for top in ("hub", "home"))
    assert published - cached == {"SAT_val.parquet", "embspatial_sft.json", "video_test.json", "data_chunked_01.zip"}

    again = load(*FORMS, HF_HUB_OFFLINE="1")
    assert (again.stdout, again.stderr) == (first.stdout, "")


def test_no_hub_and_no_cache(load):
    assert "or name a local copy as erqa:PATH" in load("erqa", HF_HUB_OFFLINE="1").stdout
