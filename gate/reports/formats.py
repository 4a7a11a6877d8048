"""The report formats. Each is imported when it is asked for, so that none slows another down."""

from collections.abc import Mapping
from pathlib import PurePath

from gate.core.case import Case
from gate.core.errors import InputError
from gate.core.result import Result
from gate.reports.links import Links

FORMATS = ("text", "markdown", "json", "junit", "sarif", "html")

_EXTENSIONS = {
    ".txt": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".sarif": "sarif",
    ".sarif.json": "sarif",
    ".json": "json",
    ".xml": "junit",
    ".html": "html",
    ".htm": "html",
}


def format_of(path: str | PurePath) -> str | None:
    """Return the format that a file's extension stands for."""
    name = str(path).lower()
    return next((format for extension, format in _EXTENSIONS.items() if name.endswith(extension)), None)


def render(
    result: Result,
    format: str,
    *,
    cases: Mapping[tuple[str, str], Case] | None = None,
    links: Links | None = None,
    template: str | None = None,
) -> str:
    """`cases`, by suite and id, give the HTML report its transcripts. `template` overrides blocks of the Markdown."""
    match format:
        case "text":
            from gate.reports.console import render_text

            return render_text(result)
        case "markdown":
            from gate.reports.markdown import render_markdown

            return render_markdown(result, links=links, template=template)
        case "json":
            from gate.reports.json_report import render_json

            return render_json(result)
        case "junit":
            from gate.reports.junit import render_junit

            return render_junit(result)
        case "sarif":
            from gate.reports.sarif import render_sarif

            return render_sarif(result)
        case "html":
            from gate.reports.audit import render_html

            return render_html(result, cases or {}, links)
    raise InputError(f"There is no report format {format!r}. Use one of {', '.join(FORMATS)}.")
