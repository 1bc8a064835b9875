"""What every part needs: the user's choices, places for files, and a stopwatch for whole processes."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.server import Server

PEERS = Path(__file__).with_name("peers")
SMA = Path(sys.executable).with_name("sma")
MODEL = "vllm/scripted"

# A child's peak memory starts from its parent's, so a small process stands between.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print([time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6])
sys.exit(status != 0)
"""


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    processor: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:7.2f} s  {self.processor:7.2f} s of CPU  {self.megabytes:5.0f} MB"


def timed(*command, env=None):
    done = subprocess.run(
        [sys.executable, "-S", "-c", _STOPWATCH, *map(str, command)], capture_output=True, text=True, env=env
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-3000:]}")
    output, _, figures = done.stdout.strip().rpartition("\n")
    return Timing(*json.loads(figures), output)


def median(values):
    return sorted(values)[len(values) // 2]


def show(name, *figures):
    print(f"  {name:<50}", *figures, sep="  ", flush=True)


@dataclass(frozen=True)
class Bench:
    photos: list[Path]
    work: Path  # may outlive this command
    scratch: Path
    peers: Path
    server: Server
    only: str
    repeats: int
    scale: float

    def wants(self, row):
        return bool(re.search(self.only, row))

    def scaled(self, size):
        return max(8, round(size * self.scale))

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def model(self, pace="instant"):
        return "--model", MODEL, "--base-url", self.server.url(pace)

    def peer(self, script, *arguments):
        """Telemetry is off, and the loopback server is the proxy for anything else that a peer might fetch."""
        python, home = self._peer_python(), self.new_folder()
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TMPDIR": str(home),
            "MEM0_TELEMETRY": "False",
            "LANGSMITH_TRACING": "false",
            "HF_HUB_OFFLINE": "1",
            "DO_NOT_TRACK": "1",
            "OPENAI_API_KEY": "none",
            "OPENAI_BASE_URL": self.server.url("instant"),
            "HTTP_PROXY": self.server.address,
            "HTTPS_PROXY": self.server.address,
            "NO_PROXY": "127.0.0.1",
        }
        return timed(python, PEERS / script, *arguments, env=env)

    def _peer_python(self):
        python, wanted, installed = self.peers / "bin/python", PEERS / "requirements.txt", self.peers / "installed.txt"
        if not installed.exists() or installed.read_text() != wanted.read_text():
            print(f"Installing the peers in {self.peers}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", self.peers], check=True)
            subprocess.run([python, "-m", "pip", "install", "-qr", wanted, "--disable-pip-version-check"], check=True)
            installed.write_text(wanted.read_text())
        return python
