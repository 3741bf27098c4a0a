import contextlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sklearn_faultdiag.datasets import _cwru


class Handler(BaseHTTPRequestHandler):
    """Answers with the next of a file's bodies, and then the last again and again.

    In place of a body there may be a status code, or "stall".
    """

    timeout = 5

    def do_GET(self):
        name = self.path.lstrip("/")
        self.server.requests.append(name)
        if not (bodies := self.server.bodies.get(name)):
            self.send_error(404)
            return
        body = bodies.pop(0) if len(bodies) > 1 else bodies[0]
        if isinstance(body, int):
            self.send_error(body)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(bodies[-1])))
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            if body == "stall":
                self.rfile.read()  # Until the client hangs up.
            else:
                self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(scope="package")
def loopback():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture(autouse=True)
def server(loopback, monkeypatch):
    """Stand in for the publisher in every test here, so that none can reach it."""
    loopback.bodies, loopback.requests = {}, []
    monkeypatch.setattr(_cwru, "_BASE_URL", f"http://127.0.0.1:{loopback.server_port}/")
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # Between attempts.
    return loopback
