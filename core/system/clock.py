"""The clock that times work which is cached, so that its first cost can be added to a benchmark's own timing."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_clock: ContextVar[Callable[[], float]] = ContextVar("clock", default=time.perf_counter)


def work_clock() -> float:
    return _clock.get()()


@contextmanager
def timing_by(clock: Callable[[], float]) -> Iterator[None]:
    token = _clock.set(clock)
    try:
        yield
    finally:
        _clock.reset(token)
