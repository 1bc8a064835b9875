"""The bare loop, through the openai SDK."""

import asyncio

from asking import URL, print_accuracy
from openai import AsyncOpenAI


async def main():
    async with AsyncOpenAI(base_url=URL) as client:

        async def ask(body):
            return (await client.chat.completions.create(**body)).choices[0].message.content

        await print_accuracy(ask)


asyncio.run(main())
