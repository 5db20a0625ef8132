"""Cells in processes on this machine, so that one that crashes or is killed for its memory takes no other with it.

multiprocessing would import the caller's script again, and its workers would outlive a parent that is killed.
"""

import pickle
import subprocess
import threading
from collections import deque
from collections.abc import Generator, Mapping
from contextlib import suppress
from queue import SimpleQueue
from typing import IO

from heedmap.benchmarking.cells.measuring import Material
from heedmap.benchmarking.cells.memory import retrying_smaller, starved
from heedmap.benchmarking.grid.cell import Cell, Outcome, Result
from heedmap.core.system.processes import child_environment, python_module

Finished = Generator[tuple[Cell, Outcome], None, None]


def thread_limits(threads: int) -> dict[str, str]:
    return dict.fromkeys(
        ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), str(threads)
    )


class _Worker:
    """A process for each dataset in turn: it keeps what that dataset's cells share, and nothing of the last."""

    def __init__(self, materials: Mapping[str, Material], threads: int) -> None:
        self.materials, self.threads = materials, threads
        self.process: subprocess.Popen[bytes] | None = None
        self.data, self.dismissed = "", False

    def run(self, cell: Cell) -> Outcome:
        if self.dismissed:  # or the kill that ended it would be taken for want of memory, and tried again
            return Outcome(Result("It was stopped."))
        if fresh := self.data != cell.data:
            self.stop()
            environment = child_environment() | thread_limits(self.threads)
            self.process = subprocess.Popen(
                python_module("heedmap.benchmarking.cells.worker"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
            )
            self.data = cell.data
        process = self.process
        assert process and process.stdin and process.stdout  # noqa: PT018
        try:
            send(process.stdin, (cell, self.materials[cell.data] if fresh else None, self.threads))
            outcome: Outcome = pickle.load(process.stdout)  # from our own child, never from a file
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            code, self.data = process.wait(), ""
            if code == -9:
                return starved("Its process was killed, most likely for want of memory.")
            return Outcome(Result(f"Its process ended with the code {code}."))
        if outcome.lacked_memory:
            self.data = ""  # a new process holds nothing of the attempt
        return outcome

    def stop(self) -> None:
        if process := self.process:
            process.kill()
            with suppress(OSError, ValueError), process:  # closes the pipes, and waits
                pass


def run_locally(cells: list[Cell], materials: Mapping[str, Material], workers: int, threads: int) -> Finished:
    """In the order in which they end."""
    waiting, pool = deque(cells), [_Worker(materials, threads) for _ in range(workers)]
    finished: SimpleQueue[tuple[Cell, Outcome]] = SimpleQueue()

    def work(worker: _Worker) -> None:
        with suppress(IndexError):
            while cell := waiting.popleft():
                try:
                    finished.put((cell, retrying_smaller(cell, worker.run)))
                except OSError as error:
                    worker.data = ""
                    finished.put((cell, Outcome(Result(f"Its process could not start: {error.strerror}."))))

    for worker in pool:
        threading.Thread(target=work, args=(worker,), daemon=True).start()
    try:
        for _ in cells:
            yield finished.get()
    finally:
        waiting.clear()
        for worker in pool:
            worker.dismissed = True
            worker.stop()


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
