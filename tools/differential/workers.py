"""Runs tasks in worker processes, replacing any worker that the runtime crashes or hangs."""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

# Longer than the binary is given, so that its hang is not taken for the runtime's.
PATIENCE_SECONDS = 18
MEMORY_BYTES = 3 << 30


def serve(connection: Connection, work: Callable[[Any], Iterable[Any]]) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Drops the runtime's last words, and keeps Python's tracebacks.
    sys.stderr = os.fdopen(os.dup(2), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    while True:
        for result in work(connection.recv()):
            connection.send(result)
        connection.send(None)


class Worker:
    def __init__(self, work: Callable[[Any], Iterable[Any]]) -> None:
        # Forking makes a restart cheap, since the libraries are already loaded.
        context = multiprocessing.get_context("fork")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, work), daemon=True)
        self.process.start()
        theirs.close()

    def start(self, task: Any) -> None:
        self.task, self.result, self.heard = task, None, time.monotonic()
        self.connection.send(task)

    def finished(self) -> bool:
        """Takes what the worker has sent. A worker that died or fell silent is stopped."""
        try:
            while self.connection.poll():
                result = self.connection.recv()
                if result is None:
                    return True
                self.result, self.heard = result, time.monotonic()
        except (EOFError, ConnectionError):
            self.process.join()
            # The runtime dies by a signal. An exit code is a fault of this fuzzer, and must not pass unseen.
            if (self.process.exitcode or 0) > 0:
                raise RuntimeError(f"a worker failed on {self.task}") from None
            return True
        if time.monotonic() - self.heard < PATIENCE_SECONDS:
            return False
        self.stop()
        return True

    def stop(self) -> None:
        self.process.kill()
        self.process.join()


def last_results(
    work: Callable[[Task], Iterable[Result]], tasks: Iterable[Task], jobs: int
) -> Iterator[tuple[Task, Result | None]]:
    """Each task with the last result that `work` yielded for it before it ended or died, in order of completion."""
    busy: list[Worker] = []
    idle: list[Worker] = []

    def collect() -> Iterator[tuple[Task, Result | None]]:
        wait([worker.connection for worker in busy], timeout=1)
        for worker in [worker for worker in busy if worker.finished()]:
            busy.remove(worker)
            if worker.process.is_alive():
                idle.append(worker)
            yield worker.task, worker.result

    try:
        for task in tasks:
            while len(busy) >= jobs:
                yield from collect()
            busy.append(idle.pop() if idle else Worker(work))
            busy[-1].start(task)
        while busy:
            yield from collect()
    finally:
        for worker in busy + idle:
            worker.stop()
