"""A batch's answers as one HTML file that needs no other."""

import base64
import io
from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, PackageLoader, Template
from PIL import Image

from locvqa_core.reports.tables import Row
from locvqa_core.reports.wording import RESEARCH_ONLY, probability_number


def report_template(package: str) -> Template:
    """A package's report.html, with all text escaped."""
    templates = Environment(loader=PackageLoader(package, "."), autoescape=True)
    templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
    templates.filters["probability"] = probability_number
    return templates.get_template("report.html")


def write_html(path: Path, rows: Iterable[tuple[Row, bytes | None]], counts: Mapping[str, int]) -> None:
    """`rows` pairs each row with its overlay as a JPEG, if it has one. They are never all in memory."""
    sections = groupby(rows, lambda pair: (pair[0].series, pair[0].stack, pair[0].modality))
    page = report_template("locvqa_core.reports").generate(
        sections=sections, counts=counts, research_only=RESEARCH_ONLY
    )
    with path.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page)


def as_jpeg(png: bytes) -> bytes:
    """A third of the size, which matters in a page of thousands of overlays."""
    jpeg = io.BytesIO()
    Image.open(io.BytesIO(png)).convert("RGB").save(jpeg, "JPEG", quality=80, subsampling=0)
    return jpeg.getvalue()
