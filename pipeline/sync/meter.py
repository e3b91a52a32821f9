"""What a run costs, measured as it goes so that a killed run leaves its figures too."""

import resource
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ...schemas.runs import Cost

# A run is saved after each tenth of its time so far, but within these limits.
_QUICKEST_BEAT_S, _SLOWEST_BEAT_S = 0.25, 1.0


def memory_bytes(peak: bool) -> int:
    """Return this process's resident memory: now, or the most so far."""
    # Preferred on Linux, where getrusage starts a child at its parent's peak.
    with suppress(OSError), open("/proc/self/status", "rb") as status:
        for line in status:
            if line.startswith(b"VmHWM" if peak else b"VmRSS"):
                return int(line.split()[1]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def _ended_children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Meter:
    """Keeps a `Cost` up to date. Threads may share it."""

    def __init__(self, cost: Cost) -> None:
        self.cost = cost
        self._began = time.perf_counter(), time.process_time(), _ended_children_cpu_s()
        self._peak_before = memory_bytes(peak=True)
        self._own_peak = 0
        # By process id. Only the workers that are running have a peak.
        self._workers_cpu_s: dict[int, float] = {}
        self._running_peaks: dict[int, int] = {}
        self._workers_peak = 0
        self._stage: tuple[str, float] | None = None
        self._lock = threading.RLock()
        self._save: Callable[[], None] | None = None

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Add the time spent inside the block to the named stage."""
        self._enter(name)
        try:
            yield
        finally:
            self._enter(None)

    def _enter(self, name: str | None) -> None:
        with self._lock:
            now = time.perf_counter()
            if self._stage:
                ended, since = self._stage
                spent = self.cost.stages.get(ended, 0) + now - since
                # A new dict, because the heartbeat may be reading the old one.
                self.cost.stages = {**self.cost.stages, ended: round(spent, 4)}
            self._stage = (name, now) if name else None

    def worker_used(self, pid: int, cpu_s: float, peak_bytes: int) -> None:
        """Note what a worker has used so far. It is idle meanwhile, so this takes no lock."""
        self._workers_cpu_s = self._workers_cpu_s | {pid: cpu_s}
        self._running_peaks[pid] = peak_bytes
        self._workers_peak = max(self._workers_peak, sum(self._running_peaks.values()))

    def worker_ended(self, pid: int) -> None:
        """Note that a worker's memory is free, so that it is not added to its successor's."""
        self._running_peaks.pop(pid, None)

    def update(self) -> None:
        """Bring the time and the memory up to date."""
        with self._lock:
            self._enter(self._stage and self._stage[0])
            wall, cpu, children = self._began
            workers_cpu = sum(self._workers_cpu_s.values())
            # In a long-lived process the lifetime peak may belong to earlier work.
            peak = memory_bytes(peak=True)
            own = peak if peak > self._peak_before else memory_bytes(peak=False)
            self._own_peak = max(self._own_peak, own)
            others_cpu = max(workers_cpu, _ended_children_cpu_s() - children)
            self.cost.wall_s = round(time.perf_counter() - wall, 4)
            self.cost.cpu_s = round(time.process_time() - cpu + others_cpu, 4)
            self.cost.peak_rss_bytes = self._own_peak + self._workers_peak

    def save(self) -> None:
        """Update and save. The lock keeps the run and its heartbeat off one temporary file."""
        with self._lock:
            self.update()
            if self._save:
                self._save()

    @contextmanager
    def heartbeat(self, save: Callable[[], None]) -> Iterator[None]:
        """Call `save` at least once a second, from another thread, until the block ends."""
        self._save = save
        stop = threading.Event()

        def beat() -> None:
            while not stop.wait(min(max(self.cost.wall_s / 10, _QUICKEST_BEAT_S), _SLOWEST_BEAT_S)):
                self.save()

        thread = threading.Thread(target=beat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self.update()
