"""Stands in for E2B and for OpenSandbox: as much of each one's API as its SDK uses. A sandbox is a real container."""

import base64
import json
import struct
import subprocess
from datetime import UTC, datetime

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

KEY = "e2b_0123"


class Provider:
    def __init__(self, image):
        self.image, self.asked, self.alive = image, [], set()
        self.app = app = FastAPI()

        @app.post("/v2/sandboxes", status_code=201)
        async def create_at_e2b(request: Request):
            made = await self.create(request, "X-API-Key")
            return {"sandboxID": made, "templateID": "base", "clientID": "c", "envdVersion": "0.4.0"}

        @app.post("/v1/sandboxes", status_code=202)
        async def create_at_opensandbox(request: Request):
            made = await self.create(request, "OPEN-SANDBOX-API-KEY")
            return {"id": made, "status": {"state": "Running"}, "createdAt": datetime.now(UTC), "entrypoint": []}

        @app.delete("/sandboxes/{name}", status_code=204)
        @app.delete("/v1/sandboxes/{name}", status_code=204)
        def kill(name: str):
            self.kill(name)

        @app.post("/sandboxes/{name}/timeout", status_code=204)
        def set_timeout(name: str):
            self.need(name)

        @app.post("/v1/sandboxes/{name}/renew-expiration")
        async def renew(name: str, request: Request):
            self.need(name)
            return await request.json()

        @app.get("/v1/sandboxes/{name}/endpoints/{port}")
        def endpoint(name: str, request: Request):
            return {"endpoint": request.url.netloc, "headers": {"E2b-Sandbox-Id": name}}

        @app.get("/ping")
        def ping():
            return Response()

        @app.post("/files")
        @app.post("/files/upload")
        async def write(request: Request):
            async with request.form() as form:
                path = (
                    json.loads(await form["metadata"].read())["path"] if "metadata" in form else form["file"].filename
                )
                await self.run(request, f"cat >{path}", await form["file"].read())
            return [{"name": path, "path": path, "type": "file"}]

        @app.get("/files")
        @app.get("/files/download")
        async def read(request: Request, path: str):
            return Response((await self.run(request, f"cat {path}")).stdout)

        @app.post("/process.Process/Start")
        async def start_at_e2b(request: Request):
            done = await self.run(request, json.loads((await request.body())[5:])["process"]["args"][-1])
            said = {"data": {"stderr": base64.b64encode(done.stderr).decode()}}
            events = [{"start": {"pid": 1}}, said, {"end": {"exitCode": done.returncode, "exited": True}}]
            frames = [*((0, json.dumps({"event": each}).encode()) for each in events), (2, b"{}")]
            body = b"".join(struct.pack(">BI", flag, len(data)) + data for flag, data in frames)
            return Response(body, media_type="application/connect+json")

        @app.post("/command")
        async def start_at_opensandbox(request: Request):
            done = await self.run(request, (await request.json())["command"])
            failure = {"type": "error", "error": {"ename": "CommandExecError", "evalue": "1", "traceback": []}}
            end = failure if done.returncode else {"type": "execution_complete", "execution_time": 1}
            events = [{"type": "init", "text": "1"}, {"type": "stderr", "text": done.stderr.decode()}, end]
            body = "".join(f"data: {json.dumps(each | {'timestamp': 1})}\n\n" for each in events)
            return Response(body, media_type="text/event-stream")

    async def create(self, request, header):
        if request.headers.get(header) != KEY:
            raise HTTPException(401, "No such key")
        self.asked.append(await request.json())
        command = ["docker", "run", "--detach", "--network", "none", "--entrypoint", "sleep", self.image, "600"]
        name = (await run_in_threadpool(subprocess.check_output, command, text=True))[:12]
        self.alive.add(name)
        return name

    async def run(self, request, command, given=b""):
        self.need(name := request.headers["E2b-Sandbox-Id"])
        command = ["docker", "exec", "--interactive", name, "bash", "-c", command]
        return await run_in_threadpool(subprocess.run, command, input=given, capture_output=True)

    def need(self, name):
        if name not in self.alive:
            raise HTTPException(404, "No such sandbox")

    def kill(self, name):
        self.need(name)
        self.alive.remove(name)
        subprocess.run(["docker", "rm", "--force", name], check=True, capture_output=True)
