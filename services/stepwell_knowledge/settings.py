"""How a process reads and indexes documents. `docs/knowledge.md` lists the settings."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from stepwell_chassis.service_settings import Settings
from stepwell_protocol.errors import BadConfig
from stepwell_protocol.knowledge import DOCUMENT_MEGABYTES


@dataclass(frozen=True)
class Address:
    url: str
    key: str | None = field(repr=False)


@dataclass(frozen=True)
class Setup:
    megabytes: int
    parse_seconds: int
    parse_megabytes: int
    layout_models: Path | None
    endpoint: Address | None
    endpoint_model: str
    reranker: str | None
    qdrant: Address | None
    vector_store: str | None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        def address(name: str) -> Address | None:
            given = settings.optional(f"{name}_URL")
            return Address(settings.urls(f"{name}_URL")[0], settings.optional(f"{name}_KEY")) if given else None

        layout, endpoint = settings.optional("LAYOUT_MODELS"), address("EMBEDDINGS")
        if layout and not Path(layout).expanduser().is_dir():
            raise BadConfig("STEPWELL_LAYOUT_MODELS is no folder. Name the one that holds Docling's models.")
        if bool(endpoint) != bool(settings.optional("EMBEDDINGS_MODEL")):
            raise BadConfig("STEPWELL_EMBEDDINGS_URL and STEPWELL_EMBEDDINGS_MODEL go together. Set both, or neither.")
        return cls(
            megabytes=settings.count("DOCUMENT_MEGABYTES", DOCUMENT_MEGABYTES),
            parse_seconds=settings.count("PARSE_SECONDS", 600),
            parse_megabytes=settings.count("PARSE_MEGABYTES", 2048),
            layout_models=Path(layout).expanduser().resolve() if layout else None,
            endpoint=endpoint,
            endpoint_model=settings.optional("EMBEDDINGS_MODEL") or "",
            reranker=settings.optional("RERANKER"),
            qdrant=address("QDRANT"),
            vector_store=settings.optional("VECTOR_STORE"),
        )
