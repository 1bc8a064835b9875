"""Runs `sma` in this process."""

import json
from dataclasses import dataclass

import pytest

from spatial_memory.cli import run_command


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def served(server):
    """The options that send both the model's and the embedder's calls to a scripted server."""
    return ["--model", "vllm/m", "--base-url", server.url, "--embedder", "vllm/e", "--embedder-url", server.url]


@pytest.fixture
def sma(capsys):
    def run(*arguments):
        try:
            status = run_command([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Finished(status, *capsys.readouterr())

    return run
