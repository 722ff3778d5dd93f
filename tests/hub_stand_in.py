"""As much of the Hub's HTTP API as its client needs to push and pull, in memory on loopback."""

import json
import re
from base64 import b64decode
from dataclasses import dataclass, field
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

WRITE_TOKEN = "stand-in-write"
READ_TOKEN = "stand-in-read"


@dataclass
class Repository:
    private: bool
    commits: dict = field(default_factory=dict)  # hash -> {path: content}
    refs: dict = field(default_factory=dict)  # branch or tag -> hash

    @property
    def files(self):
        return self.commits.get(self.refs.get("main"), {})

    def commit(self, changes):
        """Content of None deletes its file."""
        files = {path: data for path, data in (self.files | changes).items() if data is not None}
        commit = sha1(repr((len(self.commits), files)).encode()).hexdigest()
        self.commits[commit], self.refs["main"] = files, commit
        return commit


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {}
        self.requests = []
        self.outage = False
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append(path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        known = token in (READ_TOKEN, WRITE_TOKEN)
        if self.server.outage:
            return self.reply(503)
        if path == "/api/validate-yaml":
            return self.reply(200)
        if self.command == "POST" and token != WRITE_TOKEN:
            return self.reply(403 if known else 401)
        if path == "/api/repos/create":
            return self.create(json.loads(body))
        route = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/(\w+)/([^/]+)/?(.*))?", path)
        name, action, revision, filename = route.groups() if route else [None] * 4
        repository = self.server.repositories.get(name)
        if repository is None or (repository.private and not known):
            return self.reply(404 if known else 401, headers={"X-Error-Code": "RepoNotFound"})
        commit = repository.refs.get(revision or "main", revision)
        if commit not in repository.commits:
            return self.reply(404, headers={"X-Error-Code": "RevisionNotFound"})
        files = repository.commits[commit]
        hashes = {file: sha1(data).hexdigest() for file, data in files.items()}
        match action:
            case "preupload":
                mode = {"uploadMode": "regular", "shouldIgnore": False}
                content = {"files": [file | mode for file in json.loads(body)["files"]]}
            case "commit":
                changes = {
                    value["path"]: b64decode(value["content"]) if "content" in value else None
                    for line in body.splitlines()
                    if "path" in (value := json.loads(line)["value"])
                }
                if any(data is None and file not in files for file, data in changes.items()):
                    return self.reply(404, headers={"X-Error-Code": "EntryNotFound"})
                commit = repository.commit(changes)
                url = f"{self.server.url}/{name}/commit/{commit}"
                content = {"commitUrl": url, "commitOid": commit}
            case "tree":
                content = [
                    {"type": "file", "path": file, "size": len(data), "oid": hashes[file]}
                    for file, data in files.items()
                ]
            case "resolve":
                headers = {"X-Repo-Commit": commit, "ETag": f'"{hashes[filename]}"'}
                return self.reply(200, files[filename], headers)
            case _:
                content = {"id": name, "sha": commit, "private": repository.private}
                content["siblings"] = [{"rfilename": file} for file in files]
        return self.reply(200, json.dumps(content).encode())

    do_GET = do_HEAD = do_POST = answer

    def create(self, request):
        name = f"{request['organization']}/{request['name']}"
        exists = name in self.server.repositories
        if not exists:
            # Older clients send `private`, newer ones `visibility`.
            private = request.get("private") or request.get("visibility") == "private"
            self.server.repositories[name] = Repository(private)
            self.server.repositories[name].commit({".gitattributes": b"* text=auto\n"})
        self.reply(
            409 if exists else 200, json.dumps({"url": f"{self.server.url}/{name}"}).encode()
        )

    def reply(self, status, content=b"{}", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass
