"""Ending promptly on Ctrl-C or SIGTERM."""

import os
import signal
import socket
import sys
import time
from threading import Event, Thread

GRACE_SECONDS = 3
MESSAGE = "Interrupted."


def watch_for_interruption() -> Event:
    """Either signal raises KeyboardInterrupt, so that we tidy up, and sets the event.

    Python raises it only once a compiled learner has returned, which can take minutes. So a thread
    ends the process after a grace period. That loses nothing: every write is all or nothing.
    """
    interrupted = Event()

    def interrupt(*_: object) -> None:
        if not interrupted.is_set():  # a second Ctrl-C must not cut the tidying short
            interrupted.set()
            raise KeyboardInterrupt

    def end_after_grace() -> None:
        with listener, bell:
            while listener.recv(1)[0] not in (signal.SIGINT, signal.SIGTERM):
                pass
            if duck := sys.modules.get("omop_ensemble.db.duck"):  # not imported, so as to be quick
                duck.interrupt_scratch_work()
            time.sleep(GRACE_SECONDS)
            show_cursor = "\x1b[?25h\n" if os.isatty(2) else ""  # the progress bar has hidden it
            print(show_cursor + MESSAGE, file=sys.__stderr__, flush=True)
            os._exit(1)

    listener, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.fileno())
    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    Thread(target=end_after_grace, daemon=True).start()
    return interrupted
