"""A model hub on loopback, which serves one folder."""

import hashlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Hub(ThreadingHTTPServer):
    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), Files)
        self.folder, self.refusal, self.asked = folder, 0, []


class Files(BaseHTTPRequestHandler):
    def do_HEAD(self) -> bytes:
        self.server.asked.append(self.path)
        file = self.server.folder / self.path.rpartition("/")[2]
        data = file.read_bytes() if file.is_file() and not self.server.refusal else b""
        self.send_response(self.server.refusal or (200 if data else 404))
        if not data and not self.server.refusal:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", "c" * 40)
        self.send_header("ETag", hashlib.sha256(data).hexdigest())
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return data

    def do_GET(self) -> None:
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_: object) -> None:
        pass
