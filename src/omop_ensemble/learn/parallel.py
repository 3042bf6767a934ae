"""Running fits side by side, each on one thread, so that no result depends on their number."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

_thread_pools = cache(ThreadpoolController)


def on_one_thread[T](task: Callable[[], T]) -> T:
    # OpenMP's limit holds only for the thread that sets it, so every task sets its own.
    with _thread_pools().limit(limits=1):
        return task()


def run_all[T](tasks: Iterable[Callable[[], T]], jobs: int) -> Iterator[T]:
    """The results in order. Tasks are drawn only as needed, so few folds are in memory at once.

    Uses threads, unless `joblib.parallel_config` names another back end.
    """
    backend, _ = get_active_backend(prefer="threads")
    return_as = "generator" if backend.supports_return_generator else "list"
    parallel = Parallel(jobs, prefer="threads", batch_size=1, return_as=return_as)
    return iter(parallel(delayed(on_one_thread)(task) for task in tasks))
