"""Ten users who each send a text at once, while a HAN trains.

They speak the browser's protocol without drawing, since real users bring processors of their own.
"""

import json
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.Element_pb2 import Element
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

from benchmarks.page_latency import checkouts
from benchmarks.scaling import sample_text
from heedmap import jobs
from tests.support.chromium import serving

USERS, WORDS = 10, 400


def elements(socket: ClientConnection, request: BackMsg) -> Iterator[Element]:
    """All that the page draws until it comes to rest."""
    socket.send(request.SerializeToString())
    while True:
        message = ForwardMsg.FromString(socket.recv(timeout=300, decode=False))
        if message.HasField("script_finished") and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
            return
        yield message.delta.new_element


def user(url: str, text: str, together: threading.Barrier) -> dict[str, float]:
    """Seconds from sending the text to each part of the answer."""
    request, waits = BackMsg(rerun_script={"query_string": "source=Paste+text"}), {}
    with connect(f"ws{url.removeprefix('http')}/_stcore/stream", proxy=None, max_size=None) as socket:
        (box,) = [each.text_area.id for each in elements(socket, request) if each.HasField("text_area")]
        request.rerun_script.widget_states.widgets.add(id=box, string_value=text)
        together.wait()
        sent = time.perf_counter()
        for element in elements(socket, request):
            parts = ["verdict"] * ("#believe" in element.markdown.body)
            if element.HasField("bidi_component"):
                shown = json.loads(element.bidi_component.json)
                assert shown["text"] == text
                parts += [panel["title"] for panel in shown["panels"] if "layers" in panel]
            waits = dict.fromkeys(parts, time.perf_counter() - sent) | waits
    return waits


def crowd(url: str, title: str, texts: list[str]) -> None:
    together = threading.Barrier(len(texts), timeout=300)
    with ThreadPoolExecutor(len(texts)) as pool:
        waits = list(pool.map(lambda text: user(url, text, together), texts))
    by_part = {part: [each[part] for each in waits] for part in ("HAN attention", "LIME", "verdict")}
    figures = (f"{part} {median(each):.1f} s (slowest {max(each):.1f})" for part, each in by_part.items())
    print(f"{title}: {', '.join(figures)}", flush=True)


def measure(checkout: Path) -> None:
    words = sample_text(USERS * WORDS).split()
    texts = [" ".join(words[start : start + WORDS]) for start in range(0, USERS * WORDS, WORDS)]
    with tempfile.TemporaryDirectory() as home, serving(Path(home), checkout=checkout) as url:
        os.environ["HEEDMAP_HOME"] = home
        crowd(url, "The first user", texts[:1])
        crowd(url, "One user", texts[:1])
        for _ in range(3):
            crowd(url, f"{USERS} users", texts)
        job = jobs.train("han", "sotu", vectors="random", epochs=1_000, patience=1_000)
        try:
            while not (job := job.refreshed()).history and job.active:
                time.sleep(0.5)
            crowd(url, f"{USERS} users and a job", texts)
            print(f"The job meanwhile: {job.refreshed().status}")
        finally:
            jobs.cancel(job.id)


if __name__ == "__main__":
    for each in checkouts(__doc__):
        print(each)
        measure(each)
