"""Side-by-side timing, and Markdown tables."""

import gc
import statistics
import time
from typing import NamedTuple


class Timing(NamedTuple):
    wall: float
    cpu: float


def race(contestants, rounds=3):
    """Call each contestant in turn, `rounds` times over. Return its median Timing, by name."""
    timings = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, work in contestants.items():
            gc.collect()
            wall, cpu = time.perf_counter(), time.process_time()
            work()
            timings[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    return {
        name: Timing(*map(statistics.median, zip(*runs, strict=True)))
        for name, runs in timings.items()
    }


def table(header, rows):
    """Return a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines) + "\n"
