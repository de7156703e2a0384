"""The memory of `stream-svm run` over a long feed of RCV1 stories from very many teachers."""

import argparse
import json
import subprocess
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.service_rig import memory_mb, payloads, read_set
from benchmarks.timing import table
from tests.support import COMMAND, Background, free_port, metric, wait_until

STEPS = 10


def soak(folder, feed, labels):
    port, began = free_port(), time.perf_counter()
    options = "--state", folder / "state", "--listen", f"127.0.0.1:{port}", "--json"
    with Background([*COMMAND, "run", "-", *options], folder / "log", stdin=subprocess.PIPE) as run:
        for step in range(1, STEPS + 1):
            sent = step * (labels // STEPS)
            share = islice(feed, labels // STEPS)
            while lines := list(islice(share, 1000)):
                run.stdin.write(b"\n".join(lines) + b"\n")
            run.stdin.flush()
            wait_until(lambda sent=sent: metric(port, "labels_total") == sent, 600)
            memory = (f"{memory_mb(run.pid, field):.0f}" for field in ("VmRSS", "VmHWM"))
            saved = sum(path.stat().st_size for path in folder.glob("state/*.npz")) / 2**20
            yield f"{sent:,}", *memory, f"{saved:.0f}", f"{time.perf_counter() - began:.0f}"
        run.stdin.close()
        assert run.wait() == 0, run.log()
        assert json.loads(run.log().splitlines()[-1])["labels"] == sent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--labels", type=int, default=10_000_000)
    parser.add_argument("--teachers", type=int, default=1_000_000)
    args = parser.parse_args()
    feed = payloads(read_set(args.data, "rcv1")[0], args.labels, args.teachers, liar_share=0.1)
    with TemporaryDirectory() as folder:
        rows = list(soak(Path(folder), feed, args.labels))
    print(table(["labels", "resident MB", "peak MB", "checkpoints MB", "seconds"], rows))


if __name__ == "__main__":
    main()
