"""What the peers' evaluations share. Each is run as: SCRIPT QUESTIONS.jsonl BASE_URL IN_FLIGHT."""

import asyncio
import base64
import json
import sys
from functools import cache
from pathlib import Path

ROWS = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
URL, IN_FLIGHT = sys.argv[2], int(sys.argv[3])


@cache
def data_url(path):
    return "data:image/jpeg;base64," + base64.b64encode(Path(path).read_bytes()).decode()


def body(row):
    image = {"type": "image_url", "image_url": {"url": data_url(row["image"])}}
    content = [image, {"type": "text", "text": row["question"]}]
    return {"model": "scripted", "messages": [{"role": "user", "content": content}]}


async def print_accuracy(ask):
    waiting = iter(ROWS)

    async def work():
        return sum([(await ask(body(row))).endswith(row["answer"]) for row in waiting])

    print(sum(await asyncio.gather(*(work() for _ in range(IN_FLIGHT)))) / len(ROWS))
