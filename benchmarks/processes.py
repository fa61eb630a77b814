"""What a running process has used so far. Linux only."""

import time
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """Of all its threads, living or ended."""
    clock = (~pid << 3) | 2  # the kernel's id for a process's CPU clock, as clock_getcpuclockid(3) gives it
    return time.clock_gettime(clock)


def resident_megabytes(pid: int) -> float:
    """0 for a process that has ended and not been waited for."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1024


def descendants(pid: int | str = "self") -> list[int]:
    children = [
        int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
    ]
    return children + [below for child in children for below in descendants(child)]
