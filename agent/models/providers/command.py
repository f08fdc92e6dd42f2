"""`command/SHELL LINE`: the prompt on standard input, the reply on standard output."""

from ...errors import AutoresearchError
from ...sandbox.outside import run_program
from ..base import MAX_REPLY_BYTES, Json, Key, ModelOptions, Reply, Request
from ..redaction import quotable
from ..retry import PassingFault, Retrier, Tries

FAILED = Tries(2, 5)
CANNOT_RUN = (126, 127)
HINT = (
    "It runs in an empty folder and cannot read the repository. "
    "Name in the line the files that it needs, by absolute path, and the variables, as NAME=$NAME."
)


class CommandProvider:
    def __init__(self, name: str, options: ModelOptions) -> None:
        self.line = name
        self.options = options
        self.retrier = Retrier(options)

    def check(self) -> None:
        """Only the shell can tell whether the line runs."""

    def preview(self, request: Request) -> Json:
        effort = {"environment": {"AUTORESEARCH_EFFORT": request.effort}} if request.effort else {}
        return {"command": self.line, "stdin": request.as_text(), **effort}

    def complete(self, request: Request, key: Key) -> Reply:
        return self.retrier.call(lambda: self._try(self.preview(request)))

    def _try(self, call: Json) -> Reply:
        options = self.options
        outcome = run_program(
            self.line,
            call["stdin"].encode("utf-8"),
            options.timeout,
            sealed=options.sealed,
            environment=call.get("environment"),
            confined=options.confined,
            pause=options.pause,
        )
        if len(outcome.stdout.encode("utf-8")) > MAX_REPLY_BYTES:
            raise AutoresearchError(f"The model command printed more than {MAX_REPLY_BYTES:,} bytes.")
        if outcome.fault:
            raise PassingFault(f"The model command {outcome.fault}.", FAILED)
        if outcome.exit_code == 0:
            return Reply(text=outcome.stdout)
        complaint = quotable(outcome.stderr or outcome.stdout)
        said = f'The model command exited with status {outcome.exit_code}: "{complaint}".'
        if outcome.exit_code in CANNOT_RUN:
            raise AutoresearchError(f"{said} {HINT}")
        raise PassingFault(said if self.retrier.has_replied else f"{said} {HINT}", FAILED)


connect = CommandProvider
