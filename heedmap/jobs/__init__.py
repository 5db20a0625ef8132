"""Long work in detached, queued processes."""

from heedmap.jobs import orders
from heedmap.jobs.orders import train
from heedmap.jobs.queue import all_jobs, cancel, get, remove, resume, wait
from heedmap.jobs.record import Job

__all__ = ["Job", "all_jobs", "cancel", "get", "orders", "remove", "resume", "train", "wait"]
