"""Opens a run, new, replayed or resumed, and closes it whatever happens."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console

from ..journal import events as ev
from .resume import resume
from .run import Run
from .session import Order, Session
from .start import start


@contextmanager
def open_run(order: Order, console: Console) -> Iterator[Run]:
    with ExitStack() as stack:
        session = Session(order, console, stack)
        with console.status("Measuring the starting code"):
            run = resume(session, order.resume) if order.resume else start(session)
        stack.enter_context(run.display)
        for text in session.notes:
            run.journal.append(ev.Noted(text=text))
        for name, lab in run.labs.items():
            if run.journal.record.tracks[name].baseline is None:
                run.journal.append(lab.baseline)
        yield run
