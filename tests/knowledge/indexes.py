"""The vector stores that the indexes are tested on. Each can be looked into, emptied, and taken away."""

import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.outside import Server

CHROMA = Path(__file__).parents[2] / ".chroma"


class InProcess(ExitStack):
    def __init__(self):
        super().__init__()
        self.env = {}


class Qdrant(Server):
    """Qdrant's REST routes, in front of its client's local mode. `faults` are statuses, or "hold"."""

    KEY = "qdrant-5d1c7e90ab"

    def __init__(self):
        from qdrant_client import QdrantClient

        super().__init__()
        exchange = self.RequestHandlerClass
        self.RequestHandlerClass = type("Exchange", (exchange,), {"do_PUT": exchange.do_GET})
        self.env = {"STEPWELL_QDRANT_URL": self.url, "STEPWELL_QDRANT_KEY": self.KEY}
        self.local, self._turn = QdrantClient(":memory:"), threading.Lock()
        self.is_away, self.faults, self.asked, self.payload_indexes = False, [], [], {}
        self.before_creating = lambda: None

    def entries(self):
        """All that each collection holds of each entry, but its vector."""
        return {
            each.name: [[point.id, *point.payload.values()] for point in self.local.scroll(each.name, limit=9999)[0]]
            for each in self.local.get_collections().collections
        }

    def empty(self):
        for name in self.entries():
            self.local.delete_collection(name)

    def answer(self, exchange, request):
        self.asked.append(path := urlsplit(exchange.path).path)
        fault = self.faults.pop(0) if self.faults else self.is_away and 503
        if fault == "hold":
            return self.hold()
        if (key := exchange.headers["api-key"]) != self.KEY or fault:
            return exchange.reply(fault or 401, {"status": {"error": f"Refused, with the key {key}"}})
        if not path.startswith("/collections/"):
            return exchange.reply(404, "")
        name, _, route = path.removeprefix("/collections/").partition("/")
        if not route:
            self.before_creating()
        with self._turn:
            if route != "exists" and self.local.collection_exists(name) != bool(route):
                return exchange.reply(404 if route else 409, {"status": {"error": f"Collection `{name}`"}})
            result = self._do(f"{exchange.command} {route}", name, request)
        return exchange.reply(200, {"result": result, "status": "ok", "time": 0})

    def _do(self, route, name, request):
        from qdrant_client import models

        match route:
            case "GET exists":
                return {"exists": self.local.collection_exists(name)}
            case "PUT ":
                return self.local.create_collection(name, models.CreateCollection(**request).vectors)
            case "PUT index":
                self.payload_indexes[name] = {request["field_name"]: request["field_schema"]}
            case "PUT points":
                self.local.upsert(name, models.PointsBatch(**request).batch)
            case "POST points/delete":
                self.local.delete(name, models.PointIdsList(**request))
            case "POST points/scroll":
                return {"points": [each.model_dump() for each in self.local.scroll(name, limit=request["limit"])[0]]}
            case "POST points/query/batch":
                searches = models.QueryRequestBatch(**request).searches
                return [each.model_dump() for each in self.local.query_batch_points(name, searches)]
            case _:
                raise AssertionError(route)
        return {"operation_id": 0, "status": "completed"}


def opened(name, embeddings):
    """As an operator would write it."""
    return LangChain.current.open(name, embeddings)


class LangChain(ExitStack):
    current = None

    def __init__(self):
        super().__init__()
        self.env, self.is_away = {"STEPWELL_VECTOR_STORE": f"{__name__}:opened"}, False
        LangChain.current = self

    def reachable(self, kind):
        """That class, whose every public method fails while the store is away."""

        def attribute(store, name):
            if self.is_away and not name.startswith("_"):
                raise ConnectionError("postgresql://ann:hunter2@vectors")
            return kind.__getattribute__(store, name)

        return type("Reachable", (kind,), {"__getattribute__": attribute})


class InMemory(LangChain):
    def __init__(self):
        from langchain_core.vectorstores import InMemoryVectorStore

        super().__init__()
        self.kind, self._held = InMemoryVectorStore, {}

    def open(self, name, embeddings):
        store = self.reachable(self.kind)(embeddings)
        store.store = self._held.setdefault(name, {})
        return store

    def entries(self):
        return {
            name: [[each["id"], each["text"], *each["metadata"].values()] for each in held.values()]
            for name, held in self._held.items()
        }

    def empty(self):
        for held in self._held.values():
            held.clear()


class Chroma(LangChain):
    def __init__(self):
        if not (CHROMA / "has-chroma").exists():
            pytest.skip("needs Chroma: make chroma")
        super().__init__()
        sys.path.append(str(CHROMA))
        self.callback(sys.path.remove, str(CHROMA))
        import chromadb

        self._client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
        self.callback(self.empty)

    def open(self, name, embeddings):
        import langchain_chroma

        return self.reachable(langchain_chroma.Chroma)(name, embeddings, client=self._client)

    def entries(self):
        held = {each.name: each.get() for each in self._client.list_collections()}
        return {
            name: [
                [entry, text, *about.values()]
                for entry, text, about in zip(its["ids"], its["documents"], its["metadatas"], strict=True)
            ]
            for name, its in held.items()
        }

    def empty(self):
        for each in self._client.list_collections():
            self._client.delete_collection(each.name)
