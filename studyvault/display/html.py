"""Renders a document as one self-contained HTML file."""

from base64 import b64encode
from collections.abc import Iterable

from jinja2 import Environment, PackageLoader, StrictUndefined

from studyvault.display.blocks import Section
from studyvault.display.charts import ChartRenderer, Spec, render_svg


def render(title: str, sections: Iterable[Section], render_chart: ChartRenderer = render_svg) -> str:
    def build_data_url(spec: Spec) -> str:
        """As an image source, an SVG runs no script and its IDs cannot clash with another chart's."""
        return "data:image/svg+xml;base64," + b64encode(render_chart(spec).encode()).decode()

    environment = Environment(
        loader=PackageLoader("studyvault.display", "."), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("document.html").render(
        title=title, sections=sections, build_data_url=build_data_url
    )
