"""The HTML renderer. It writes one page, without scripts or external resources."""

from base64 import b64encode
from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from mioe_engine.report.document import Chapter, format_report_title
from mioe_ontologies.common.text import escape_control_characters


def render_html(chapters: Sequence[Chapter], svgs: Mapping[str, bytes]) -> str:
    """Render `chapters`, embedding each figure from `svgs` by its prefixed name."""
    environment = Environment(
        loader=PackageLoader("mioe_engine.report.renderers"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escape_control_characters(value) if type(value) is str else value,
    )
    return environment.get_template("page.html").render(
        title=format_report_title(chapters),
        chapters=chapters,
        base64_svgs={name: b64encode(svg).decode() for name, svg in svgs.items()},
        get_block_type=lambda block: type(block).__name__,
    )
