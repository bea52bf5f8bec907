"""A user's folder, with a config, and the real CLI run in it."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import yaml

from stepwell import Agent, AsyncClient


class Project:
    tenant = "default"

    def __init__(self, folder, bank):
        self.folder, self.bank = folder, bank
        self.file = folder / "stepwell.yaml"
        self.started = []
        self.write_spec()
        self.configure()

    def update_spec(self):
        """Have new runs see the bank's spec as it is now."""
        self.write_spec()

    def write_spec(self):
        (self.folder / "bank.json").write_text(json.dumps(self.bank.spec))

    def configure(self, bank=None, **settings):
        self.write({"tools": {"bank": self.source() | (bank or {})}} | settings)

    def permit(self, **entry):
        """What a draft would need of the operator."""

    def source(self):
        rules = {"risk": {"bank_refund": "financial"}, "idempotent": ["bank_deposit"]}
        return {"openapi": "bank.json", "base_url": self.bank.url} | rules

    def write(self, config):
        self.file.write_text(yaml.safe_dump(config))

    def agent(self, **options):
        return Agent.from_file(self.file, **options)

    def start(self, *args, entry=("-m", "stepwell"), **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([sys.executable, *entry, *args], cwd=self.folder, text=True, **pipes | options)
        self.started.append(process)
        return process

    def cli(self, *args, code=0, typed="", **options):
        process = self.start(*args, **options)
        out, err = process.communicate(typed, timeout=120)
        assert "Traceback" not in out + err, err
        assert code is None or process.returncode == code, f"exit {process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def json(self, *args, code=0):
        return json.loads(self.cli(*args, "--json", code=code).stdout)

    def crash(self, point, nth, *args):
        entry = (str(Path(__file__).with_name("crashing.py")), point, str(nth))
        self.cli(*args, entry=entry, code=-signal.SIGKILL)

    def freeze(self, process):
        """Stop the process at a moment when it holds no lock on the database."""
        with closing(sqlite3.connect(self.folder / "home" / "stepwell.db", timeout=30)) as database:
            database.execute("BEGIN IMMEDIATE")
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.folder / "home" / "stepwell.db", timeout=30)) as database, database:
            return database.execute(statement, values).fetchall()

    def only_run(self):
        [(run_id,)] = self.sql(f"SELECT id FROM runs WHERE {self.own}")
        return run_id

    @property
    def own(self):
        """The SQL condition for this project's rows."""
        return f"tenant_id = '{self.tenant}'"

    def blob(self, data):
        """As an SQL literal."""
        return f"x'{data.hex()}'"

    def tamper(self, run_id, old, new):
        """Change what the run's journal says."""
        for seq, body in self.sql(f"SELECT seq, body FROM blobs WHERE run_id = '{run_id}'"):
            changed = self.blob(bytes(body).replace(old, new))
            self.sql(f"UPDATE blobs SET body = {changed} WHERE run_id = '{run_id}' AND seq = {seq}")

    def close(self):
        for process in self.started:
            with process:
                process.kill()


class ServedProject(Project):
    """The same, as a tenant of a cluster: its config is published there, and its agent is a client."""

    def __init__(self, folder, tenant, closing):
        self._tenant, self._closing, self.tenant = tenant, closing, tenant.name
        self._url, self._token = tenant.server.url, tenant.server.key(tenant.name, "owner", "admin")
        super().__init__(folder, tenant.bank)

    def configure(self, bank=None, **settings):
        source = self._tenant.config["tools"]["bank"] | (bank or {})
        hosts = [url.removeprefix("http://") for url in {self.bank.url, source["base_url"]}]
        self._tenant.permit(hosts=hosts, workspace=True)
        self.write({"tools": {"bank": source}} | settings)

    def permit(self, **entry):
        self._tenant.permit(workspace=True, **entry)

    def source(self):
        return self._tenant.config["tools"]["bank"]

    def write(self, config):
        self._tenant.publish(**{"tools": {}} | config)

    def update_spec(self):
        # By itself, a server fetches a spec again only after a minute.
        self._tenant.builder.post("/v1/agents/bank/tools/check").raise_for_status()

    def agent(self):
        self._closing.push_async_callback((client := AsyncClient(self._url, self._token)).aclose)
        return client

    def start(self, *args, **options):
        return super().start(
            *args, env=os.environ | {"STEPWELL_URL": self._url, "STEPWELL_TOKEN": self._token}, **options
        )

    def sql(self, statement):
        return self._tenant.server.sql(statement)

    def blob(self, data):
        return f"decode('{data.hex()}', 'hex')"
