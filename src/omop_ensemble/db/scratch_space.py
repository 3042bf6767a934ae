"""The memory and the disk that this process may work in."""

import atexit
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import psutil

from omop_ensemble.files import scratch_folder

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


@cache
def private_folder() -> str:
    """Only its owner can read it, and it is removed at exit."""
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    return str(until_exit.enter_context(scratch_folder()))


def memory_bytes() -> int:
    """The machine's memory, or the limit of a container or batch job if that is lower."""
    limits = [psutil.virtual_memory().total]
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controller else "memory.max"  # cgroups 1, and 2
        own = Path(group.lstrip("/"))
        files = (_GROUPS / controller / folder / name for folder in (own, *own.parents))
        written = (file.read_text().strip() for file in files if file.exists())
        limits += [int(limit) for limit in written if limit != "max"]
    return min(limits)
