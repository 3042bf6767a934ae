"""The memory that this process may work in."""

from pathlib import Path

import psutil

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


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
