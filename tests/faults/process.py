"""The command line in a process of its own, forked from one that has done the imports."""

import atexit
import functools
import hashlib
import multiprocessing
import os
import pkgutil
import resource
import signal
import sys
import tempfile
import threading
import time

import psutil

_FORKS = multiprocessing.get_context("forkserver")
_VERBS = ("run", "score", "load", "validate", "extract", "export", "check")
_FORKS.set_forkserver_preload(
    [
        "omop_ensemble.cli.terminal",
        "omop_ensemble.db.postgres",
        "omop_ensemble.learn.algorithms.lasso",
        "sqlalchemy.dialects.postgresql",
        *(f"omop_ensemble.workflows.{verb}" for verb in _VERBS),
    ]
)
PATIENCE = 60  # seconds; a process that needs them all hangs


class Command:
    """`at` maps a function's dotted name to what happens to the process when that is called.

    `limits` maps a resource to its limit; one on memory counts from what is in use.
    """

    def __init__(self, *arguments, at=None, limits=None, env=None, cwd="."):
        self._reader, writer = _FORKS.Pipe(duplex=False)  # a size limit does not apply to a pipe
        self.process = _FORKS.Process(
            target=_main,
            args=(list(map(str, arguments)), writer, at or {}, limits or {}, env or {}, cwd),
        )
        self.process.start()
        writer.close()

    def send(self, number):
        os.kill(self.process.pid, number)

    def ended(self, status, crashed=False):
        """What it printed, once it has ended with this status."""
        printed = b""
        while self._reader.poll(PATIENCE) and (more := os.read(self._reader.fileno(), 2**16)):
            printed += more
        self.process.join(5)
        self.process.kill()
        text = printed.decode()
        assert self.process.exitcode == status, f"{self.process.exitcode}: {text}"
        assert ("Traceback" in text) == crashed, text
        return text


def command(*arguments, status=0, **options):
    return Command(*arguments, **options).ended(status)


def message(printed):
    """All that was printed but the stages' times."""
    return "\n".join(line for line in printed.splitlines() if line and not line.endswith(" s"))


def eventually(condition):
    for _ in range(PATIENCE * 20):
        if found := condition():
            return found
        time.sleep(0.05)
    raise AssertionError("it never happened")


def _suffer(number, after):
    if after:
        threading.Timer(after, os.kill, (os.getpid(), number)).start()
    else:
        signal.raise_signal(number)


def signalled(number, after=0):
    return functools.partial(_suffer, number, after)


def deaf_to_ctrl_c():
    """Hours in one call to compiled code, as a large fit is, with Ctrl-C at their start."""
    _suffer(signal.SIGINT, after=0.2)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1, 4096)


def _wait(gate):
    gate.touch()
    eventually(lambda: not gate.exists())


def held(gate):
    """Makes the file `gate`, and waits until the test removes it."""
    return functools.partial(_wait, gate)


def _main(arguments, pipe, at, limits, env, cwd):
    from omop_ensemble.cli import main

    os.dup2(pipe.fileno(), 1)
    os.dup2(pipe.fileno(), 2)
    sys.stdout = os.fdopen(1, "w")  # the inherited one still takes itself for a file
    os.environ.update({name: str(value) for name, value in env.items()})
    os.chdir(cwd)
    os.umask(0o022)
    tempfile.tempdir = None
    sys.argv = ["omop-ensemble", *arguments]
    for name, happening in at.items():
        _precede(name, happening)
    for kind, limit in limits.items():
        used = psutil.Process().memory_info().data if kind == resource.RLIMIT_DATA else 0
        resource.setrlimit(kind, (used + limit, resource.getrlimit(kind)[1]))
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # a forked process would skip them


def _precede(name, happening):
    owner, _, attribute = name.rpartition(".")
    owner = pkgutil.resolve_name(owner)
    function = getattr(owner, attribute)

    def preceded(*arguments, **options):
        setattr(owner, attribute, function)
        happening()
        return function(*arguments, **options)

    setattr(owner, attribute, preceded)
