"""A local worker's process: cells come in on standard input, and their outcomes go out on standard output."""

import os
import pickle
import signal
import sys
import threading
from queue import SimpleQueue
from typing import Any

from heedmap.benchmarking.cells.local import send
from heedmap.benchmarking.cells.measuring import run_cell


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not reach the pipe
    orders: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                orders.put(pickle.load(sys.stdin.buffer))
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
