"""Starting and ending a scheduler in our own process."""

import asyncio
import logging
import resource
import socket

import distributed
import pytest
from distributed.batched import BatchedSend
from distributed.comm import CommClosedError, connect, listen

from sweep.execution.hosting import prepare_to_host
from sweep.execution.mpi import shut_down


def test_the_limit_on_open_files_is_raised_for_a_thousand_workers():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    try:
        prepare_to_host()
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] >= min(4 * 1000, limits[1])
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_workers_have_left_before_the_scheduler_closes():
    class Witness(distributed.SchedulerPlugin):
        async def start(self, scheduler):
            self.workers = scheduler.workers

        async def before_close(self):
            left.append(len(self.workers))

    def use(address):
        client = distributed.Client(address, set_as_default=False)
        held = client.submit(abs, -1)  # a result that no other worker could take over
        assert held.result() == 1
        shut_down(client)

    async def serve():
        async with (
            distributed.Scheduler(plugins=[Witness()], **local) as scheduler,
            distributed.Worker(scheduler.address, **local),
        ):
            await asyncio.to_thread(use, scheduler.address)

    left, local = [], {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    asyncio.run(serve())
    assert left == [0]


@pytest.mark.parametrize("when", ["listening", "stopped"])
def test_a_handshake_that_breaks_off_prints_no_traceback(overhear, when):
    async def knock():
        keys = distributed.Security.temporary().get_listen_args("scheduler")
        listener = await listen("tls://127.0.0.1:0", lambda _: None, **keys)
        others = asyncio.all_tasks()
        with socket.create_connection(listener.get_host_port()):
            while not (handshakes := asyncio.all_tasks() - others):
                await asyncio.sleep(0.01)
            if when == "stopped":
                listener.stop()
        await asyncio.wait(handshakes)
        await asyncio.sleep(0.01)  # the turn of the loop in which it is logged
        listener.stop()

    logger, records = overhear("tornado.application")
    prepare_to_host()
    asyncio.run(knock())
    logger.error("other", exc_info=ValueError("news"))
    assert [str(record.exc_info[1]) for record in records if record.exc_info] == ["news"]


def test_a_message_to_a_worker_that_has_left_prints_no_traceback(overhear):
    async def hang_up(comm):
        comm.abort()

    async def send():
        async with listen("tcp://127.0.0.1:0", hang_up) as listener:
            stream, comm = BatchedSend(interval=0), await connect(listener.contact_address)
            stream.start(comm)
            stream.send("late")
            comm.abort()
            await stream.stopped.wait()

    logger, records = overhear("distributed.batched")
    logger.setLevel(logging.INFO)  # as Dask sets it
    asyncio.run(send())
    assert records.pop().exc_info[0] is CommClosedError
    prepare_to_host()
    asyncio.run(send())
    assert not records
