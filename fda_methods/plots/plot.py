"""What a plot is, and drawing one for plain or vector-valued curves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fda_methods.documents import Document, NoSuchPathError, pick
from fda_methods.plots.chart import STYLE, Chart, label


@dataclass(frozen=True)
class Plot:
    """It suits a result that has the path `needs` and meets `when`.

    Unless it is `joint`, `draw` sees plain curves: it is called for each dimension that `needs` has.
    """

    name: str
    title: str
    needs: str
    draw: Callable[[Document], Chart]
    when: Callable[[Document], object] = bool
    joint: bool = False

    def suits(self, result: Document) -> bool:
        return bool(self._views(result))

    def chart(self, result: Document) -> Chart:
        views = self._views(result)
        charts = [self.draw(view) for view in views.values()]
        if "" in views:
            (body,) = charts
        else:
            body = {"vconcat": [_titled(each, name, 12) for name, each in zip(views, charts, strict=True)]}
        return {
            "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
            **_titled(body, self.title, 14),
            "config": STYLE,
        }

    def _views(self, result: Document) -> dict[str, Document]:
        part = result.get(self.needs.partition(".")[0])
        if self.joint or not _is_nested(part):
            views = {"": result}
        else:
            views = {name or " ": _dimension(result, name) for name in list(part["dimensions"])[:6]}  # type: ignore[index]
        return {name: view for name, view in views.items() if _has(view, self.needs) and self.when(view)}


def _is_nested(node: object) -> bool:
    return isinstance(node, dict) and list(node) == ["dimensions"] and isinstance(node["dimensions"], dict)


def _dimension(node: Any, name: str) -> Any:
    if _is_nested(node) and name in node["dimensions"]:
        return node["dimensions"][name]
    return {key: _dimension(child, name) for key, child in node.items()} if isinstance(node, dict) else node


def _has(result: Document, path: str) -> bool:
    try:
        return pick(result, path) is not None
    except NoSuchPathError:
        return False


def _titled(chart: Chart, text: str, size: int) -> Chart:
    """A title that the chart already has becomes the subtitle."""
    below = {"subtitle": chart["title"]["text"]} if "title" in chart else {}
    return {**chart, "title": {"text": label(text, 90), "fontSize": size, **below}}
