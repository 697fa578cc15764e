"""What a board costs: the queries of 20 viewers over those of one, and the page's memory over 1,000 refreshes.

python benchmarks/boards.py [--db postgresql://...] [--refreshes N]      It needs Chromium, and an empty database.
"""

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
from playwright.sync_api import sync_playwright

REFRESH, SECONDS = 10, 45
REQUESTS = ("mean flow", "plot flow and supply temperature", "episodes with flow below 200", "hourly mean pump power")
# The command, with a byte in a file for each statement that DuckDB is given.
COUNTING = """
import os, runpy
from stepwell.timeseries.database import workers
ticket, file = workers.Ticket, open(os.environ["COUNTED"], "ab", 0)
workers.Ticket = lambda *given: file.write(b".") and ticket(*given)
runpy.run_module("stepwell", run_name="__main__")
"""
# The page's clock runs a thousand times as fast, and each refresh of a tile gets another day's data to draw.
HURRIED = r"""
const [now, every, send] = [performance.now.bind(performance), setInterval, fetch];
performance.now = () => 1000 * now();
window.setInterval = (work) => every(work, 20);
window.asked = {};
window.fetch = (path, options) => {
  const [, tile] = path.match(/tiles\/(\w+)/) ?? [];
  if (tile) path = path.replace(/during=.*/, `during=${14 + ((asked[tile] = (asked[tile] ?? 0) + 1) % 5)} June 2025`);
  return send(path, options);
};
"""


@contextmanager
def serving(db: str) -> Iterator[httpx.Client]:
    command = [sys.executable, "-c", COUNTING, "serve", "--port", "0", "--db", db]
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[1] for line in server.stderr if (found := re.match(r"Serving on (\S+),", line)))
            with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def queries(workers: list[httpx.Client], tiles: list[str], viewers: int, counted: Path) -> int:
    """Viewers come at random moments, to either worker, and ask for each tile as the page does."""
    time.sleep(REFRESH)
    before, end = counted.stat().st_size, time.monotonic() + SECONDS

    def watch(viewer: int, tile: str) -> None:
        wait = random.Random(viewer).uniform(0, REFRESH) * bool(viewer)
        while time.monotonic() + wait < end:
            time.sleep(wait)
            reply = workers[viewer % len(workers)].get(f"/boards/plant/tiles/{tile}").raise_for_status()
            assert not reply.json()["problem"], reply.text
            wait = max(REFRESH - int(reply.headers["Age"]), 1)

    with ThreadPoolExecutor(viewers * len(tiles)) as pool:
        for job in [pool.submit(watch, viewer, tile) for viewer in range(viewers) for tile in tiles]:
            job.result()
    return counted.stat().st_size - before


def memory(url: str, refreshes: int) -> None:
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        page.add_init_script(HURRIED)
        page.goto(f"{url}/#/wall/plant")
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        for count in range(100, 101 + refreshes, refreshes // 4):  # the first hundred warm it up
            while page.evaluate("Object.keys(asked).length && Math.min(...Object.values(asked))") < count:
                time.sleep(0.2)
            assert page.locator(".tile[data-state=old]").count() == len(REQUESTS)
            tools.send("HeapProfiler.collectGarbage")
            now = {one["name"]: one["value"] for one in tools.send("Performance.getMetrics")["metrics"]}
            heap, nodes, listeners = now["JSHeapUsedSize"] / 1e6, now["Nodes"], now["JSEventListeners"]
            print(f"Refresh {count:,}: {heap:.1f} MB of heap, {nodes:,} nodes, {listeners} listeners", flush=True)
        browser.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--db")
    parser.add_argument("--refreshes", type=int, default=1000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        counted, db = Path(folder, "counted"), given.db or str(Path(folder, "threads.db"))
        os.environ |= {"STEPWELL_MODEL": "none", "STEPWELL_EMBEDDINGS": "none", "COUNTED": str(counted)}
        os.environ |= {"XDG_CACHE_HOME": folder, "XDG_DATA_HOME": folder}
        with serving(db) as first, serving(db) as second:
            for number, text in enumerate(REQUESTS):
                first.post(f"/threads/{number}/turns", json={"text": f"{text} on 17 June 2025"}).raise_for_status()
                second.post("/boards", json={"board": "plant", "thread": str(number), "turn": 1}).raise_for_status()
            tiles = [tile["id"] for tile in first.patch("/boards/plant", json={"refresh": REFRESH}).json()["tiles"]]
            one, many = (queries([first, second], tiles, viewers, counted) for viewers in (1, 20))
            print(f"Queries of 20 viewers over one: {many} / {one} = {many / one:.2f} (target 2)", flush=True)
            if given.refreshes:
                memory(str(first.base_url), given.refreshes)
