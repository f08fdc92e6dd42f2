"""The loopback server that every system talks to: Chat Completions, and a peer's shell or evaluator."""

import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from benchmarks.head_to_head.meter import CapReached
from benchmarks.head_to_head.relay import Turn

Json = dict[str, Any]
KEEP_ALIVE_SECONDS = 10


class Endpoint(ThreadingHTTPServer):
    def __init__(self, ask: Callable[[list[Turn]], str], act: Callable[[Json], Json]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.ask, self.act = ask, act
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.failure: Exception | None = None


class Handler(BaseHTTPRequestHandler):
    server: Endpoint

    def do_POST(self) -> None:
        with suppress(ConnectionError):  # the system has been stopped
            try:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if self.path == "/v1/chat/completions":
                    self._complete(body)
                elif self.path == "/v1/act":
                    self._send(200, self.server.act(body))
                else:
                    raise LookupError(f"The endpoint has no {self.path}.")
            except Exception as error:  # a peer would log it and carry on, so the run is told as well
                if not isinstance(error, CapReached):
                    self.server.failure = self.server.failure or error
                self._send(400, {"error": {"message": str(error)}})

    def _complete(self, body: Json) -> None:
        turns = [Turn(message["role"], _text(message["content"])) for message in body["messages"]]
        head = {"id": "benchmark", "created": 0, "model": body["model"]}
        if not body.get("stream"):
            choice = _choice("message", self.server.ask(turns))
            return self._send(200, {**head, "object": "chat.completion", "choices": [choice]})
        reply: Future[str] = Future()
        threading.Thread(target=self._fetch, args=(turns, reply), daemon=True).start()
        if wait([reply], KEEP_ALIVE_SECONDS).done:
            reply.result()  # a refusal comes at once, and needs a status of its own
        self._begin(200, "text/event-stream")
        while not wait([reply], KEEP_ALIVE_SECONDS).done:
            self.wfile.write(b": waiting\n\n")
        chunk = {**head, "object": "chat.completion.chunk", "choices": [_choice("delta", reply.result())]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def _fetch(self, turns: list[Turn], reply: Future[str]) -> None:
        try:
            reply.set_result(self.server.ask(turns))
        except Exception as error:
            reply.set_exception(error)

    def _send(self, status: int, body: Json) -> None:
        self._begin(status, "application/json")
        self.wfile.write(json.dumps(body).encode())

    def _begin(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _text(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def _choice(field: str, text: str) -> Json:
    return {"index": 0, field: {"role": "assistant", "content": text}, "finish_reason": "stop"}


@contextmanager
def serve(ask: Callable[[list[Turn]], str], act: Callable[[Json], Json]) -> Iterator[Endpoint]:
    with Endpoint(ask, act) as endpoint:
        threading.Thread(target=endpoint.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield endpoint
        finally:
            endpoint.shutdown()
