"""What LangChain leaves to each vector store: how to filter, and how to tell that it is empty."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from stepwell_knowledge.indexes import SHELF


@dataclass(frozen=True)
class Dialect:
    only: Callable[[str], dict[str, object]] = lambda shelf: {"filter": {SHELF: shelf}}
    """The arguments that keep a search to one shelf."""
    is_empty: Callable[[Any], bool] | None = None
    is_unmade: Callable[[Any], bool] = lambda store: False
    """Its collection comes with the first entry, and a deletion before that fails."""
    replaces: bool = True
    """An id that is added again takes the place of the last."""


def _weaviate_filter(shelf: str) -> dict[str, object]:
    return {"filters": import_module("weaviate.classes.query").Filter.by_property(SHELF).equal(shelf)}


_BY_CLASS = {
    "InMemoryVectorStore": Dialect(
        only=lambda shelf: {"filter": lambda entry: entry.metadata.get(SHELF) == shelf},
        is_empty=lambda store: not store.store,
    ),
    "Chroma": Dialect(is_empty=lambda store: not store.get(limit=1, include=[])["ids"]),
    "Milvus": Dialect(
        only=lambda shelf: {"expr": f"{SHELF} == {json.dumps(shelf)}"},
        is_unmade=lambda store: not store.client.has_collection(store.collection_name),
        replaces=False,
    ),
    "WeaviateVectorStore": Dialect(only=_weaviate_filter),
}


def dialect_of(store: object) -> Dialect:
    """By name, so that no integration is imported but the operator's."""
    return next((_BY_CLASS[each.__name__] for each in type(store).__mro__ if each.__name__ in _BY_CLASS), Dialect())
