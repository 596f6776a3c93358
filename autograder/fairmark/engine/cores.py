"""How many submissions this machine can grade at once."""

import math
import os
from pathlib import Path

import psutil

from fairmark.sandbox.readable_paths import own_cgroups


def default_workers(memory_bytes: int) -> int:
    """One for each core that we may use, if each submission can have its memory."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = [psutil.virtual_memory().total]
    quotas = [float(cores or 1)]
    for folder in own_cgroups():
        memory += _numbers(folder, "memory.max") + _numbers(folder, "memory.limit_in_bytes")
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            if len(quota := _numbers(folder, *names)) == 2:
                quotas.append(quota[0] / quota[1])
    return max(1, min(math.ceil(min(quotas)), min(memory) // (memory_bytes + 2**28)))


def _numbers(folder: Path, *names: str) -> list[int]:
    """The limits in these files. "max" and -1 mean that there is none."""
    try:
        words = [word for name in names for word in (folder / name).read_bytes().split()]
    except OSError:
        return []
    return [int(word) for word in words if word.isdigit()]
