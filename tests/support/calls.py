"""Short ways to call a model in a test."""

import contextlib

import PIL.Image

from spatial_memory.models import open_model
from spatial_memory.values import Image, Request
from tests.support.server import ScriptedServer

QUESTION = Request("Be brief.", ("Is the mug left of the sink?",))


def picture(size=(64, 48), colour="red"):
    return Image.of(PIL.Image.new("RGB", size, colour))


def in_turn(*results):
    """A script that gives each result once, and then "A"."""
    remaining = list(results)
    return lambda call: remaining.pop(0) if remaining else "A"


@contextlib.asynccontextmanager
async def served(respond=lambda call: "A", name="vllm/m", **options):
    """A model, and the scripted server behind it."""
    with ScriptedServer(respond) as server:
        model = open_model(name, base_url=server.url, **options)
        try:
            yield model, server
        finally:
            await model.close()
