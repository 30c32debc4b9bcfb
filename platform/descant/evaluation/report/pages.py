"""Filling the HTML templates. Every value is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


def write_page(file: Path, template: str, **values: Any) -> None:
    file.write_text(_TEMPLATES.get_template(template).render(values), encoding="utf-8")
