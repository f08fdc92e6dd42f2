"""The command line in a real pseudo-terminal."""

import io

import pexpect

from tests.support.projects import PATIENCE


class Terminal:
    """On leaving, waits for the command to end with status `code`."""

    def __init__(self, project, *args, code=0):
        program, *rest = project.command(*args)
        env = project.env | {"TERM": "xterm"}
        self.child = pexpect.spawn(
            program,
            rest,
            cwd=project.folder,
            env=env,
            encoding="utf-8",
            timeout=PATIENCE / 2,
            dimensions=(50, 200),
        )
        self.child.logfile_read = self._screen = io.StringIO()
        self.code = code

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        try:
            if kind is None:
                self.child.expect(pexpect.EOF)
                assert self.child.wait() == self.code, self.text
        finally:
            self.child.close(force=True)

    @property
    def text(self):
        return self._screen.getvalue()

    def answer(self, question, text):
        """Returns what was shown since the last question."""
        self.child.expect_exact(question)
        self.child.sendline(text)
        return self.child.before
