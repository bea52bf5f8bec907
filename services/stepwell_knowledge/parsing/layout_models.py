"""A PDF by Docling's standard pipeline, with the layout and table models that the user has installed."""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

from docling.datamodel.accelerator_options import AcceleratorOptions
from docling.datamodel.backend_options import ThreadedDoclingParseBackendOptions
from docling.datamodel.base_models import InputFormat
from docling.datamodel.pipeline_options import HeadingHierarchyOptions, ThreadedPdfPipelineOptions
from docling.datamodel.progress import PageCompletedProgress
from docling.document_converter import DocumentConverter, PdfFormatOption
from docling_core.types.io import DocumentStream

from stepwell_knowledge.parsing import office
from stepwell_knowledge.parsing.blocks import Block
from stepwell_protocol.errors import Unreadable

_FOLDERS = ("docling-project--docling-layout-heron", "docling-project--docling-models")


def check(models: Path) -> None:
    """Raises `Unreadable`."""
    if absent := [each for each in _FOLDERS if not (models / each).is_dir()]:
        advice = f"Run: docling-tools models download layout tableformer -o {models}"
        raise Unreadable(f"was not read, since the folder of layout models lacks {absent[0]}. {advice}")
    needed = ("torch", "transformers", "docling_ibm_models", "docling_parse")
    if absent := [each for each in needed if not find_spec(each)]:
        advice = "Run: pip install 'docling-slim[models-local,format-pdf]'"
        raise Unreadable(f"was not read, since the layout models need {absent[0]}. {advice}")


def read(content: bytes, password: str | None, models: Path, progress: Callable[[int, int], None]) -> list[Block]:
    """Without OCR, which the caller has done."""

    def tell(event: object) -> None:
        if isinstance(event, PageCompletedProgress):
            progress(event.completed_pages, event.total_pages)

    options = ThreadedPdfPipelineOptions(
        artifacts_path=models,
        do_ocr=False,
        # A confined process cannot reach a GPU.
        accelerator_options=AcceleratorOptions(device="cpu"),
        heading_hierarchy_options=HeadingHierarchyOptions(enabled=True),
    )
    opening = ThreadedDoclingParseBackendOptions.model_validate({"password": password})
    formats = {InputFormat.PDF: PdfFormatOption(pipeline_options=options, backend_options=opening)}
    converter = DocumentConverter([InputFormat.PDF], {**formats}, progress_callback=tell)
    # A converter is for one password, but the models that it loads serve every file.
    converter.initialized_pipelines = _loaded().initialized_pipelines
    try:
        converter.initialize_pipeline(InputFormat.PDF)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        raise Unreadable(f"was not read, since the layout models did not load ({cause}). Install them again.") from None
    return office.blocks(converter.convert(DocumentStream(name="document.pdf", stream=BytesIO(content))).document)


@cache
def _loaded() -> DocumentConverter:
    return DocumentConverter([InputFormat.PDF])
