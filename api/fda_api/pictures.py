"""A stored result's plots, as Vega-Lite or as images."""

from typing import Literal

from fda_client.packing import Packed, unpack
from fda_methods.catalogue import CATALOGUE
from fda_methods.documents import Document, to_json
from fda_methods.problems import ProblemError, suggestion
from fda_methods.runner import as_problems

PictureFormat = Literal["json", "svg", "png"]
MEDIA_TYPES: dict[PictureFormat, str] = {
    "json": "application/json",
    "svg": "image/svg+xml",
    "png": "image/png",
}


def offered(method: str, packed: Packed) -> list[Document]:
    result = unpack(packed)
    return [
        {"name": plot.name, "title": plot.title} for plot in CATALOGUE[method].plots if plot.suits(result)
    ]


def picture(method: str, packed: Packed, name: str, format: PictureFormat) -> bytes:
    result = unpack(packed)
    plots = {plot.name: plot for plot in CATALOGUE[method].plots if plot.suits(result)}
    if name not in plots:
        raise ProblemError(
            404, "not-found", f"This result has no plot {name[:60]!r}. {suggestion(name, list(plots))}"
        )
    with as_problems():
        chart = to_json(plots[name].chart(result))
    if format == "json":
        return chart
    import vl_convert  # it starts a JavaScript engine, so only the processes that draw images load it

    if format == "svg":
        return vl_convert.vegalite_to_svg(chart.decode(), allowed_base_urls=[]).encode()
    return vl_convert.vegalite_to_png(chart.decode(), scale=2, allowed_base_urls=[])


def vega_bundle() -> bytes:
    """Vega, Vega-Lite and vega-embed in one script, for the workbench."""
    import vl_convert

    return vl_convert.javascript_bundle().encode()  # type: ignore[call-arg]
