"""A local worker's process. It ends when its standard input does, however the launcher ended."""

import asyncio
import logging
import os
import signal
import sys
import threading


def _exit_when_closed(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(0)


async def _work(scheduler: str) -> None:
    import dask
    from distributed import Worker

    from pipeline.engine.clusters.connecting import LOOPBACK, QUIET_SETTINGS

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    dask.config.set(QUIET_SETTINGS)
    async with Worker(
        scheduler,
        nthreads=1,
        memory_limit=0,
        host=LOOPBACK,
        dashboard=False,
        dashboard_address=f"{LOOPBACK}:0",
    ) as worker:
        await worker.finished()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_when_closed, args=(os.dup(0),), daemon=True).start()
    # On Windows, loading a library stalls while standard input itself is being read.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Standard output is for the results.
    asyncio.run(_work(sys.argv[1]))
