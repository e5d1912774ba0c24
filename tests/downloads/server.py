"""A file server on loopback that misbehaves when told to, and the archives that it serves."""

import hashlib
import io
import json
import re
import tarfile
import threading
import time
import zipfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote, urlsplit

PIECE = 2**14


@dataclass
class Answer:
    """How one request is answered, where that is not simply with the file."""

    status: int | None = None
    headers: dict = field(default_factory=dict)
    body: bytes | None = None
    # The connection is closed after this many bytes.
    cut: int | None = None
    # Called once half is sent.
    halfway: object = None


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        # By path, one for each of the next requests.
        self.next = defaultdict(list)
        # The path and headers of each request.
        self.requests = []
        self.takes_ranges = self.sends_versions = self.sends_lengths = True
        self.seconds_a_piece = 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def put(self, path, content):
        self.files[path] = content.encode() if isinstance(content, str) else content
        return f"{self.url}/{quote(path)}"

    def asked(self, ending=""):
        return [path for path, _ in self.requests if path.endswith(ending)]

    def ranges(self, path):
        return [headers.get("Range") for asked, headers in self.requests if asked == path]

    def publish(self, repo, files, commit="a" * 40):
        """As the Hugging Face hub does: small files are git blobs, and the rest are in LFS."""
        listing = []
        for path, content in files.items():
            self.put(f"datasets/{repo}/resolve/{commit}/{path}", content)
            blob = hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()
            listing.append({"type": "file", "path": path, "size": len(content), "oid": blob})
            if len(content) > 1000:
                stored = {"oid": sha256(content), "size": len(content), "pointerSize": 130}
                listing[-1] |= {"oid": "0" * 40, "lfs": stored}
        self.put(f"api/datasets/{repo}", json.dumps({"id": repo, "sha": commit}))
        self.put(f"api/datasets/{repo}/tree/{commit}", json.dumps(listing))

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, unquote(urlsplit(self.path).path)[1:]
        server.requests.append((path, self.headers))
        answer = server.next[path].pop(0) if server.next[path] else Answer()
        body = server.files.get(path) if answer.body is None else answer.body
        status = answer.status or (404 if body is None else 200)
        body, headers = body if status == 200 else b"", {}
        if status == 200 and server.sends_versions:
            headers["ETag"] = f'"{sha256(body)[:16]}"'
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if status == 200 and asked and server.takes_ranges:
            size, start = len(body), int(asked[1])
            body = body[start : int(asked[2] or size) + 1]
            status, span = (206, f"{start}-{start + len(body) - 1}") if body else (416, "*")
            headers["Content-Range"] = f"bytes {span}/{size}"
        if server.sends_lengths:
            headers["Content-Length"] = len(body)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (headers | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self._send(body[: answer.cut], answer.halfway)

    def _send(self, body, halfway):
        for number, half in enumerate((body[: len(body) // 2], body[len(body) // 2 :])):
            if number and halfway:
                halfway()
            for start in range(0, len(half), PIECE):
                self.wfile.write(half[start : start + PIECE])
                time.sleep(self.server.seconds_a_piece)

    def log_message(self, *_):
        pass


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def noise(size, seed=0):
    return hashlib.shake_128(str(seed).encode()).digest(size)


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            info = name if isinstance(name, zipfile.ZipInfo) else zipfile.ZipInfo(name)
            archive.writestr(info, content, compression)
    return buffer.getvalue()


def tarred(files, compression="gz"):
    """A value is a file's bytes, or a member's type and what it links to."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                info.type, info.linkname = content
                archive.addfile(info)
            else:
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def files_in(folder, hidden=False):
    paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return {
        path.as_posix(): (folder / path).read_bytes()
        for path in paths
        if hidden or not path.parts[0].startswith(".")
    }
