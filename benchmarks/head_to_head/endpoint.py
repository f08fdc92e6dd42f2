"""The loopback server that every system talks to: Chat Completions, and the peers' evaluator."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from agent.models.base import Message, Request

Json = dict[str, Any]
KEEP_ALIVE_SECONDS = 10


@dataclass(frozen=True)
class Call:
    request: Request
    reply: str
    answered: float  # seconds since the epoch


class CapReached(Exception):
    pass


class Meter:
    """Numbers the calls, refuses those past the cap, and notes how many were ever open at once."""

    def __init__(self, answer: Callable[[int, Request], str], cap: int) -> None:
        self.answer = answer
        self.cap = cap
        self.calls: dict[int, Call] = {}
        self.admitted = 0
        self.concurrency = 0
        self.refused = False
        self.failure: Exception | None = None
        self._lock = threading.Lock()

    def ask(self, request: Request) -> Future[str]:
        with self._lock:
            if self.admitted == self.cap:
                self.refused = True
                raise CapReached(f"The benchmark's cap of {self.cap} calls is reached.")
            self.admitted += 1
            self.concurrency = max(self.concurrency, self.admitted - len(self.calls))
            reply: Future[str] = Future()
            threading.Thread(target=self._fetch, args=(self.admitted, request, reply), daemon=True).start()
        return reply

    def _fetch(self, number: int, request: Request, reply: Future[str]) -> None:
        try:
            text = self.answer(number, request)
        except Exception as error:
            reply.set_exception(error)
        else:
            self.calls[number] = Call(request, text, time.time())
            reply.set_result(text)


class Handler(BaseHTTPRequestHandler):
    def __init__(self, meter: Meter, evaluate: Callable[..., Json], *connection: Any) -> None:
        self.meter = meter
        self.evaluate = evaluate
        with suppress(ConnectionError):  # the system has been stopped
            super().__init__(*connection)

    def do_POST(self) -> None:
        try:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path == "/v1/chat/completions":
                self._complete(body)
            elif self.path == "/v1/evaluate":
                self._send(200, self.evaluate(**body))
            else:
                raise LookupError(f"The endpoint has no {self.path}.")
        except CapReached as error:
            self._send(400, {"error": {"message": str(error)}})
        except Exception as error:  # a peer would log it and carry on, so the run is told as well
            self.meter.failure = self.meter.failure or error
            self._send(400, {"error": {"message": str(error)}})

    def _complete(self, body: Json) -> None:
        reply = self.meter.ask(_request(body["messages"]))
        head = {"id": "benchmark", "created": 0, "model": body["model"]}
        if body.get("stream"):
            self._stream(head, reply)
        else:
            choice = _choice("message", reply.result())
            self._send(200, {**head, "object": "chat.completion", "choices": [choice]})

    def _stream(self, head: Json, reply: Future[str]) -> None:
        self._begin(200, "text/event-stream")
        while not wait([reply], KEEP_ALIVE_SECONDS).done:
            self.wfile.write(b": waiting\n\n")
        chunk = {**head, "object": "chat.completion.chunk", "choices": [_choice("delta", reply.result())]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def _send(self, status: int, body: Json) -> None:
        self._begin(status, "application/json")
        self.wfile.write(json.dumps(body).encode())

    def _begin(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _request(messages: list[Json]) -> Request:
    system = [message["content"] for message in messages if message["role"] in ("system", "developer")]
    turns = [Message(**message) for message in messages if message["role"] in ("user", "assistant")]
    return Request(system="\n\n".join(system), messages=tuple(turns))


def _choice(field: str, text: str) -> Json:
    return {"index": 0, field: {"role": "assistant", "content": text}, "finish_reason": "stop"}


@contextmanager
def serve(meter: Meter, evaluate: Callable[..., Json]) -> Iterator[str]:
    """Yields the base URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, meter, evaluate)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
