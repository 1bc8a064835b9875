"""A scripted model on loopback, in a process of its own. The URL sets its pace, and it counts its busy time."""

import asyncio
import http.client
import json
import math
import multiprocessing
import random
import re
import socket
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass

import orjson
import uvloop
from aiohttp import web

from benchmarks.simulation import wording
from tests.support.server import Call, completion

PACES = {
    "instant": lambda rng: 0,
    "half-second": lambda rng: 0.5,
    "log-normal": lambda rng: rng.lognormvariate(-0.5, 1),  # a mean of 1 s
}
HELPFUL = wording.HABITS[0][0]


def gold(view):
    return "yes" if random.Random(view).random() < 0.5 else "no"


def lesson(rng):
    occasion = rng.choice(rng.choice(list(wording.TYPES.values()))[1])
    habit, trap, check = rng.choice(rng.choice(wording.HABITS)), rng.choice(wording.TRAPS), rng.choice(wording.CHECKS)
    return f"When {occasion}, {habit}, {trap}, and {check}."


def reply(call, rng):
    """Right 60% of the time, and 85% with a lesson that has the helpful habit."""
    if call.is_reflection:
        return completion(json.dumps({"summary": "Two things were compared.", "transferable_lesson": lesson(rng)}))
    right = rng.random() < (0.85 if HELPFUL in call.text else 0.6)
    says_yes = (gold(int(re.findall(r"view (\d+)", f"view 0 {call.text}")[-1])) == "yes") == right
    if call.body.get("logprobs"):
        first, second = "AB" if says_yes else "BA"
        return completion(first, logprobs={first: math.log(0.8), second: math.log(0.2)})
    return completion(f"I compared the two objects.\nFinal Answer: {'yes' if says_yes else 'no'}")


def _serve(listener):
    spans = []

    async def chat(request):
        call = Call(orjson.loads(await request.read()), request.headers, request)
        start, rng = time.monotonic(), random.Random(f"{call.system}{call.text}{list(map(len, call.images))}")
        body, seconds = orjson.dumps(reply(call, rng)), PACES[request.match_info["pace"]](rng)
        del call
        await asyncio.sleep(seconds)
        spans.append((start, time.monotonic()))
        return web.Response(body=body, content_type="application/json")

    async def take_spans(request):
        response = web.json_response(spans)
        spans.clear()
        return response

    app = web.Application(client_max_size=2**28)
    app.add_routes([web.post("/{pace}/v1/chat/completions", chat), web.get("/spans", take_spans)])
    web.run_app(app, sock=listener, backlog=2048, access_log=None, print=None, loop=uvloop.new_event_loop())


@dataclass(frozen=True)
class Server:
    port: int

    @property
    def address(self):
        return f"http://127.0.0.1:{self.port}"

    def url(self, pace):
        return f"{self.address}/{pace}/v1"

    def take_spans(self):
        """The start and end of each call that was answered since the last time."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", "/spans")
            return json.load(connection.getresponse())


@contextmanager
def serving():
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        process = multiprocessing.get_context("fork").Process(target=_serve, args=[listener], daemon=True)
        process.start()
        try:
            yield Server(listener.getsockname()[1])
        finally:
            process.kill()
