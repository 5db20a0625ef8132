"""A local worker's process: cells come in on standard input, and their outcomes go out on standard output."""

import os
import pickle
import signal
import threading
from queue import SimpleQueue
from typing import Any

from heedmap.benchmarking.cells.local import send
from heedmap.benchmarking.cells.measuring import run_cell


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    pipe, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # On Windows, whatever touches a pipe waits for the read that is pending on it, and loading a library touches
    # standard input.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever a library prints must not reach the pipe
    orders: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                orders.put(pickle.load(pipe))
        finally:
            os._exit(0)  # the pipe closes when the parent dies

    threading.Thread(target=listen, daemon=True).start()
    material = None
    while True:
        cell, sent, threads = orders.get()
        material = sent or material
        assert material is not None
        send(answers, run_cell(cell, material, threads))


if __name__ == "__main__":
    _serve()
