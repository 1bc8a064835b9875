import asyncio
from contextlib import AsyncExitStack, suppress

from spatial_memory.serve.app import _keep_running


async def test_background_work_ends_even_if_it_swallows_a_cancellation():
    ended = []

    async def work():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        try:
            await asyncio.Event().wait()
        finally:
            ended.append(True)

    async with asyncio.timeout(60), AsyncExitStack() as stack:
        _keep_running(work(), stack)
        await asyncio.sleep(0)
    assert ended
