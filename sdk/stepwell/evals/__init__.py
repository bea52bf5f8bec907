"""What `stepwell eval` evaluates, and its reports as files."""

from pathlib import Path

SHIPPED = Path(__file__).parent.parent / "demo" / "cases.yaml"
