"""Timing a workflow's stages, and telling whoever watches."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter


class Watcher:
    """Hears how a workflow is getting on. This one keeps silent."""

    def started(self, stage: str) -> None: ...

    def advanced(self, done: int, total: int, detail: str = "") -> None: ...

    def finished(self, stage: str, seconds: float) -> None: ...


class Stages:
    def __init__(self, watcher: Watcher | None) -> None:
        self.watcher = watcher or Watcher()
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        self.watcher.started(stage)
        start = perf_counter()
        yield
        self.seconds[stage] = perf_counter() - start
        self.watcher.finished(stage, self.seconds[stage])
