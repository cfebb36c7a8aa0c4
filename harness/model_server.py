"""A chat completions server on loopback, whose answers each test scripts."""

import json
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests


@dataclass
class Raw:
    """An HTTP answer as it goes on the wire. Status 0 drops the connection."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Seen:
    method: str
    path: str
    headers: object
    body: object

    @property
    def question(self):
        return [m for m in self.body["messages"] if m["role"] == "user"][-1]["content"]

    @property
    def system(self):
        return "".join(m["content"] for m in self.body["messages"] if m["role"] == "system")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, self.path, self.headers, json.loads(content or "null"))
        self.server.seen.append(seen)
        raw = self.server.respond(seen)
        if not raw.status:
            self.close_connection = True
            return
        is_text = isinstance(raw.body, str)
        body = raw.body
        if not isinstance(body, bytes):
            body = (body if is_text else json.dumps(body)).encode()
        self.send_response(raw.status)
        kind = "text/plain" if is_text else "application/json"
        for name, value in {
            "Content-Type": kind,
            "Content-Length": len(body),
            **raw.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass


class Loopback(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.seen = []
        self.origin = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # clients time out and get killed
            super().handle_error(request, client_address)


def completion(content=None, finish_reason="stop", **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish_reason,
    }
    usage = {"prompt_tokens": 10, "completion_tokens": 5}
    return Raw(200, {"model": "served-model", "choices": [choice], "usage": usage})


def tool_call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return completion(
        None, "tool_calls", tool_calls=[{"id": "c1", "type": "function", "function": function}]
    )


def error(status, message="trouble", headers=None, **details):
    return Raw(status, {"error": {"message": message, **details}}, headers or {})


class ModelServer(Loopback):
    """`answer` takes the request and gives the reply's text, or a Raw."""

    def __init__(self):
        super().__init__()
        self.url = f"{self.origin}/v1"
        self.answer = lambda seen: "ok"
        # Requests for the list of models are no calls, so they go in `listed` and not in `seen`.
        self.models, self.listed = [], []

    def respond(self, seen):
        if (seen.method, seen.path) == ("GET", "/v1/models"):
            self.seen.remove(seen)
            self.listed.append(seen)
            return self.models if isinstance(self.models, Raw) else Raw(200, {"data": self.models})
        answer = self.answer(seen)
        return answer if isinstance(answer, Raw) else completion(answer)

    def script(self, *answers):
        """Give these answers in turn, and then the last one for ever."""
        queue = list(answers)
        self.answer = lambda seen: queue.pop(0) if len(queue) > 1 else queue[0]


def remembering(url, file):
    """An `answer` that asks the live server at `url` each distinct request once, and keeps the
    replies in a file. At temperature 0 that changes nothing but the time."""
    rows = map(json.loads, file.read_text().splitlines() if file and file.exists() else [])
    replies = {json.dumps(row["request"]): row["response"] for row in rows}

    def relay(seen):
        if (key := json.dumps(seen.body)) not in replies:
            answer = requests.post(f"{url}/chat/completions", json=seen.body)
            answer.raise_for_status()
            replies[key] = answer.json()
            with file.open("a") as kept:
                print(json.dumps({"request": seen.body, "response": replies[key]}), file=kept)
        return Raw(200, replies[key])

    return relay
