"""A scripted model on loopback. It speaks Messages (as Bedrock and Vertex too), Chat and Responses.

with ModelServer(["first reply", Status(429), Cut(), Answer("half", truncated=True)]) as server:
    ...  # pass server.url("openai") as the base URL, then read server.requests
"""

import base64
import json
import struct
import threading
import time
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    """A whole reply. A plain string in a script is an Answer with these defaults."""

    text: str
    reasoning: str = ""
    truncated: bool = False
    refused: bool = False
    stop: str | None = None  # Anthropic's stop reason, where it is none of the above
    counted: bool = True  # False leaves the token counts out
    input_tokens: int = 1000  # cached and written ones included
    output_tokens: int = 200
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0


@dataclass
class Status:
    """An HTTP error. By default it asks for no wait, which keeps tests quick."""

    status: int
    message: str = "scripted fault"
    code: str = "scripted_error"
    headers: dict = field(default_factory=lambda: {"retry-after": "0"})


@dataclass
class Cut:
    """A stream that stops halfway: the connection "drops", "ends" cleanly, or sends an "error" event."""

    how: str = "drops"
    code: str = "overloaded_error"


@dataclass
class Raw:
    """Any body at all, with status 200."""

    body: str
    content_type: str = "text/html"


class ModelServer:
    """`script` is a list of steps, or a function from the request's body to one step.

    `requests`, `headers` and `paths` hold what arrived. With `streams=False` a streamed request
    gets plain JSON, as from a simple mock. A list that has run out answers 400. Audits go to `audits`
    in place of `requests`, and have a script of their own, which by default finds every patch sound.
    """

    def __init__(self, script, latency=0.0, streams=True, audit=lambda _body: "<verdict>sound</verdict>"):
        self.requests = []
        self.audits = []
        self._audit = audit if callable(audit) else _in_order(audit)
        self.headers = []
        self.paths = []
        self.latency = latency
        self.streams = streams
        self._script = script if callable(script) else _in_order(script)
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def url(self, provider):
        """For the provider "responses", an address at which `openai/` uses the Responses API."""
        path = {"openai": "/v1", "responses": "/v1/responses"}.get(provider, "")
        return f"http://127.0.0.1:{self._http.server_port}{path}"

    def step_for(self, body, headers, path):
        if "<verdict>" in json.dumps(body):
            self.audits.append(body)
            return Answer(self._audit(body))
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            self.paths.append(path)
        step = self._script(body)
        time.sleep(self.latency)
        return Answer(step) if isinstance(step, str) else step


def _in_order(script):
    steps = iter(script)
    return lambda _body: next(steps, Status(400, "the script has run out"))


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        model = self.server.model
        api = next((api for mark, api in _APIS.items() if mark in self.path), _OpenAI)
        headers = {name.lower(): value for name, value in self.headers.items()}
        match model.step_for(body, headers, self.path):
            case Status() as fault:
                error = json.dumps(_error(fault.code, fault.message))
                self._send(error, "application/json", fault.status, fault.headers)
            case Raw() as raw:
                self._send(raw.body, raw.content_type)
            case Cut() as cut:
                events = api.events(Answer("half of a reply"))[:3]
                if cut.how == "error":
                    events.append(_error(cut.code, "scripted fault"))
                self._send(api.stream(events), "text/event-stream", missing=100 * (cut.how == "drops"))
            case answer if (body.get("stream") or api is _Bedrock) and model.streams:
                self._send(api.stream(api.events(answer)) + api.end, "text/event-stream")
            case answer:
                self._send(json.dumps(api.whole(answer)), "application/json")

    def _send(self, text, content_type, status=200, headers=None, missing=0):
        data = text if isinstance(text, bytes) else text.encode()
        headers = {"content-type": content_type, "content-length": len(data) + missing, **(headers or {})}
        try:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # tests kill their clients


def _error(code, message):
    return {"type": "error", "error": {"type": code, "code": code, "message": message}}


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


class _Anthropic:
    end = ""

    @staticmethod
    def stream(events):
        return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)

    @staticmethod
    def whole(answer):
        thinking = [{"type": "thinking", "thinking": answer.reasoning, "signature": "s"}]
        stop = "max_tokens" if answer.truncated else "refusal" if answer.refused else "end_turn"
        usage = {
            "input_tokens": answer.input_tokens - answer.cached_tokens - answer.cache_write_tokens,
            "cache_read_input_tokens": answer.cached_tokens,
            "cache_creation_input_tokens": answer.cache_write_tokens,
            "output_tokens": answer.output_tokens,
            "output_tokens_details": {"thinking_tokens": answer.reasoning_tokens},
        }
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": [*(thinking if answer.reasoning else []), {"type": "text", "text": answer.text}],
            "stop_reason": answer.stop or stop,
            "usage": usage if answer.counted else {},
        }

    @classmethod
    def events(cls, answer):
        whole = cls.whole(answer)
        first = {name: count for name, count in whole["usage"].items() if "input" in name}
        last = {name: count for name, count in whole["usage"].items() if "output" in name}
        opening = whole | {"content": [], "stop_reason": None, "usage": first}
        events = [{"type": "message_start", "message": opening}]
        for index, block in enumerate(whole["content"]):
            kind = block["type"]
            events.append(
                {"type": "content_block_start", "index": index, "content_block": block | {kind: ""}}
            )
            for part in _halves(block[kind]):
                delta = {"type": f"{kind}_delta", kind: part}
                events.append({"type": "content_block_delta", "index": index, "delta": delta})
            events.append({"type": "content_block_stop", "index": index})
        closing = {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": last}
        return [*events, closing, {"type": "message_stop"}]


class _OpenAI:
    end = "data: [DONE]\n\n"

    @staticmethod
    def stream(events):
        return "".join(f"data: {json.dumps(event)}\n\n" for event in events)

    @staticmethod
    def whole(answer):
        message = {"role": "assistant", "content": answer.text or None, "reasoning_content": answer.reasoning}
        finish = "length" if answer.truncated else "content_filter" if answer.refused else "stop"
        usage = {
            "prompt_tokens": answer.input_tokens,
            "completion_tokens": answer.output_tokens,
            "total_tokens": answer.input_tokens + answer.output_tokens,
            "prompt_tokens_details": {
                "cached_tokens": answer.cached_tokens,
                "cache_write_tokens": answer.cache_write_tokens,
            },
            "completion_tokens_details": {"reasoning_tokens": answer.reasoning_tokens},
        }
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": "scripted",
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": usage if answer.counted else None,
        }

    @classmethod
    def events(cls, answer):
        whole = cls.whole(answer)
        chunk = whole | {"object": "chat.completion.chunk", "usage": None}
        deltas = [{"role": "assistant", "reasoning_content": answer.reasoning}]
        deltas += [{"content": part} for part in _halves(answer.text)]
        choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
        choices.append({"index": 0, "delta": {}, "finish_reason": whole["choices"][0]["finish_reason"]})
        events = [chunk | {"choices": [choice]} for choice in choices]
        return [*events, chunk | {"choices": [], "usage": whole["usage"]}]


class _Bedrock(_Anthropic):
    end = b""

    @staticmethod
    def stream(events):
        """In AWS's binary frames."""
        fields = {b":message-type": b"event", b":event-type": b"chunk"}
        headers = b"".join(
            bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
            for name, value in fields.items()
        )
        frames = b""
        for event in events:
            payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
            frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
            frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
            frames += frame + struct.pack(">I", zlib.crc32(frame))
        return frames


class _Responses:
    end = ""
    stream = staticmethod(_Anthropic.stream)

    @staticmethod
    def whole(answer):
        thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": answer.reasoning}
        part = {"type": "output_text", "text": answer.text, "annotations": []}
        if answer.refused:
            part = {"type": "refusal", "refusal": answer.text}
        message = {"type": "message", "id": "msg_1", "role": "assistant", "phase": "final_answer"}
        cached = {"cached_tokens": answer.cached_tokens, "cache_write_tokens": answer.cache_write_tokens}
        usage = {
            "input_tokens": answer.input_tokens,
            "input_tokens_details": cached,
            "output_tokens": answer.output_tokens,
            "output_tokens_details": {"reasoning_tokens": answer.reasoning_tokens},
        }
        return {
            "id": "resp_1",
            "object": "response",
            "status": "incomplete" if answer.truncated else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if answer.truncated else None,
            "output": [*([thought] if answer.reasoning else []), message | {"content": [part]}],
            "usage": usage if answer.counted else None,
        }

    @classmethod
    def events(cls, answer):
        whole = cls.whole(answer)
        opening = whole | {"status": "in_progress", "output": [], "usage": None}
        events = [{"type": "response.created", "response": opening}]
        for index, item in enumerate(whole["output"]):
            place = {"output_index": index}
            events.append({"type": "response.output_item.added", "item": item | {"content": []}, **place})
            events.append({"type": "response.output_item.done", "item": item, **place})
        events.append({"type": f"response.{whole['status']}", "response": whole})
        return [event | {"sequence_number": number} for number, event in enumerate(events)]


_APIS = {"/messages": _Anthropic, "RawPredict": _Anthropic, "/invoke": _Bedrock, "/responses": _Responses}
