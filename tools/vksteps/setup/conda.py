"""Install conda packages: python -m vksteps.setup.conda PREFIX add|repair PACKAGE...

This is a process of its own, so that Ctrl-C stops py-rattler's threads at once.
"""

import asyncio
import os
import signal
import sys
import time

import rattler
from rattler.exceptions import SolverError
from vksteps.setup.environment import NO_SOLUTION
from vksteps.setup.progress import say, show

# py-rattler itself would wait for ever on a connection that has gone silent.
PATIENCE = float(os.environ.get("VKSTEPS_TIMEOUT") or 90)


class Progress(rattler.InstallerReporter):  # type: ignore[misc]
    def __init__(self) -> None:
        self.last_news = time.monotonic()
        self.downloads: dict[int, int] = {}
        self.done = self.total = 0

    def on_transaction_start(self, total_operations: int) -> None:
        self.total, self.last_news = total_operations, time.monotonic()

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_progress(self, download_idx: int, progress: int, total: object) -> None:
        self.downloads[download_idx], self.last_news = progress, time.monotonic()

    def on_transaction_operation_complete(self, operation: int) -> None:
        self.done, self.last_news = self.done + 1, time.monotonic()

    def describe(self) -> str:
        if not self.total:
            return "choosing packages"
        megabytes = sum(self.downloads.copy().values()) / 1e6
        return f"{self.done} of {self.total} installed, {megabytes:.0f} MB downloaded"


async def install(prefix: str, packages: list[str], repair: bool, progress: Progress) -> None:
    channel = os.environ.get("VKSTEPS_CHANNEL") or "conda-forge"
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve([channel], packages, virtual_packages=system)
    megabytes = sum(record.size or 0 for record in records) / 1e6
    show("")
    say(f"      {len(records)} packages, {megabytes:.0f} MB in all")
    again = {record.name.normalized for record in records} if repair else None
    await rattler.install(records, prefix, reinstall_packages=again, reporter=progress)


async def supervise(prefix: str, mode: str, *packages: str) -> int:
    progress = Progress()
    work = asyncio.create_task(install(prefix, list(packages), mode == "repair", progress))
    while not work.done() and time.monotonic() - progress.last_news < PATIENCE:
        show(progress.describe())
        await asyncio.wait([work], timeout=0.2)
    show("")
    error = work.exception() if work.done() else f"The server was silent for {PATIENCE:g} s."
    if not error:
        return 0
    say(error)
    return NO_SOLUTION if isinstance(error, SolverError) else 1


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # py-rattler's threads can crash an orderly shutdown of Python.
    os._exit(asyncio.new_event_loop().run_until_complete(supervise(*sys.argv[1:])))
