"""A local worker process. It reads its settings from standard input, and exits when that closes."""

import asyncio
import gc
import json
import logging
import os
import queue
import sys
import threading
from typing import Any

from sweep.execution.pool import NO_DASHBOARD, QUIET


def _listen(settings: "queue.SimpleQueue[Any]") -> None:
    for line in sys.stdin:
        settings.put(json.loads(line))
    os._exit(0)


async def _serve(settings: "queue.SimpleQueue[Any]") -> None:
    import dask.config
    import distributed

    dask.config.set(QUIET)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    logging.getLogger("sweep").addHandler(logging.NullHandler())  # the client passes on its news
    given = settings.get()
    keys = given["keys"]
    security = distributed.Security(
        require_encryption=True,
        tls_ca_file=keys["ca_file"],
        tls_worker_cert=keys["cert"],
        tls_worker_key=keys["key"],
    )
    async with distributed.Worker(
        given["address"],
        name=given["name"],
        host="127.0.0.1",
        nthreads=1,
        memory_limit=0,
        security=security,
        dashboard_address=NO_DASHBOARD,
        local_directory=given["scratch"],
    ) as worker:
        await worker.finished()


if __name__ == "__main__":
    gc.set_threshold(100_000)  # for a quicker start
    _settings: "queue.SimpleQueue[Any]" = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(_settings,), daemon=True).start()
    asyncio.run(_serve(_settings))
    os._exit(1)  # without waiting for a task that is still running
