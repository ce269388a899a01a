"""A web and git server on loopback, in a process of its own. It prints its port, and logs each request.

Usage: site_server.py FOLDER [LOG] [ADDRESS]
"""

import http.server
import os
import subprocess
import sys
import time
from urllib.parse import unquote

folder, log, address = [*sys.argv[1:], *[os.devnull, "127.0.0.1"][len(sys.argv) - 2 :]]


class Handler(http.server.SimpleHTTPRequestHandler):
    def __init__(self, *given):
        super().__init__(*given, directory=folder)

    def log_message(self, *_):
        pass

    def do_GET(self):
        with open(log, "a") as file:
            print(self.path, dict(self.headers), file=file)
        path, _, query = self.path.partition("?")
        if path.startswith("/hang"):
            time.sleep(600)
        elif path.startswith("/private"):
            self.answer(401, {"WWW-Authenticate": "Basic"})
        elif path.startswith("/to/"):
            self.answer(302, {"Location": unquote(self.path[4:])})
        elif "/info/refs" in path or path.endswith("/git-upload-pack"):
            self.git(path, query)
        else:
            super().do_GET()

    do_POST = do_GET

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def git(self, path, query):
        env = {
            "PATH": os.defpath,
            "GIT_PROJECT_ROOT": folder,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        printed = subprocess.run(["git", "http-backend"], input=sent, env=env, capture_output=True, check=False).stdout
        head, _, body = printed.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.answer(int(headers.pop("Status", "200")[:3]), headers, body)


server = http.server.ThreadingHTTPServer((address, 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
