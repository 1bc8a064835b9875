"""The least that an evaluation can do: no retries, checks, records or report."""

import asyncio

import aiohttp
import orjson
from asking import URL, print_accuracy


async def main():
    headers = {"Content-Type": "application/json"}
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=headers) as session:

        async def ask(body):
            async with session.post(f"{URL}/chat/completions", data=orjson.dumps(body)) as response:
                return (await response.json())["choices"][0]["message"]["content"]

        await print_accuracy(ask)


asyncio.run(main())
