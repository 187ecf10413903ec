"""Jobs, datasets and results as Python objects."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

from fda_client.packing import Document

Evaluator = Callable[[Document], Document]
"""From the spec of an `evaluate` job to its result."""


class Result(Mapping[str, Any]):
    """Fields by key or as attributes (`lambda_` for "lambda"). Lists of numbers are NumPy arrays.

    In a spec, any part of a result stands for its own content.
    """

    def __init__(
        self, document: Document, evaluator: Evaluator | None = None, job_id: str | None = None
    ) -> None:
        self.document, self._evaluator, self.job_id = document, evaluator, job_id

    def __getitem__(self, name: str) -> Any:
        value = self.document[name]
        if not isinstance(value, dict):
            return value
        kind = Curves if "basis" in value and isinstance(value.get("coefficients"), np.ndarray) else Result
        return kind(value, self._evaluator)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "document" or name.rstrip("_") not in self.document:
            raise AttributeError(
                f"There is no field {name!r}. There are: {', '.join(vars(self).get('document', ()))}."
            )
        return self[name.rstrip("_")]

    def __iter__(self) -> Iterator[str]:
        return iter(self.document)

    def __len__(self) -> int:
        return len(self.document)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.document]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with {', '.join(self.document)}>"

    @property
    def values(self) -> Any:
        """The field "values" where there is one; otherwise the usual method of a mapping."""
        return self.document["values"] if "values" in self.document else super().values


class Curves(Result):
    """A coefficient set. The service evaluates it, so that the client needs no engine of its own."""

    def __call__(self, t: ArrayLike, derivative: int = 0) -> NDArray[np.float64]:
        """Values as [curve, point]; for a single t, one for each curve."""
        points = np.asarray(t, dtype=float)
        return self._sampled(points.ravel(), derivative)[1].reshape(-1, *points.shape)

    def to_numpy(self, grid: int | ArrayLike | None = None, derivative: int = 0) -> NDArray[np.float64]:
        """At a count or a list of points. By default at the job's `grid`, a raw curve's own points, or 101."""
        return self._sampled(grid, derivative)[1]

    def to_frame(
        self,
        grid: int | ArrayLike | None = None,
        derivative: int = 0,
        library: Literal["pandas", "polars"] = "pandas",
    ) -> Any:
        """A row for each curve and a column for each t, which is valid `data` again."""
        (t, values), ids = self._sampled(grid, derivative), self.document["ids"]
        frames = import_module(library)
        if library == "pandas":
            return frames.DataFrame(values, index=frames.Index(ids, name="id"), columns=t)
        return frames.DataFrame(
            {"id": ids, **{str(point): column for point, column in zip(t, values.T, strict=True)}}
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.to_numpy(), dtype)

    def __repr__(self) -> str:
        basis = self.document["basis"]
        return (
            f"<{len(self.document['coefficients'])} curves in a {basis['type']} basis on {basis['domain']}>"
        )

    def _sampled(
        self, grid: int | ArrayLike | None, derivative: int
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        own = self.document
        if grid is None:
            grid = own.get("t", own["basis"].get("t", 101))
            if not derivative and ("values" in own or "t" in own["basis"]):
                return np.asarray(grid), np.array(own.get("values", own["coefficients"]))
        if self._evaluator is None:
            raise RuntimeError("These curves came from no client, so nothing can evaluate them.")
        data = {name: value for name, value in own.items() if name not in ("t", "values")}
        points = grid if isinstance(grid, int) else np.asarray(grid, dtype=float)
        curves = self._evaluator(
            {"method": "evaluate", "data": data, "grid": points, "derivative": derivative}
        )["curves"]
        return curves["t"], curves["values"]


class Job(Result):
    """A job as it was when it was read. In a spec it stands for its `curves`."""

    def field(self, path: str, column: int | None = None) -> Document:
        """A reference to part of its result, for use in another spec. That job will wait for this one."""
        return {"job": self.document["id"], "field": path} | ({} if column is None else {"column": column})

    def __repr__(self) -> str:
        return f"<{self['method']} {self['id']}: {self['status']}>"


@dataclass(frozen=True, repr=False)
class Picture:
    """A plot. A notebook shows it inline."""

    content: bytes
    format: str

    def _repr_mimebundle_(self, **_: object) -> Document:
        if self.format == "json":
            return {"application/vnd.vegalite.v6+json": orjson.loads(self.content)}
        return (
            {"image/png": self.content} if self.format == "png" else {"image/svg+xml": self.content.decode()}
        )


class Dataset(Result):
    """What the service read from an upload. In a spec it stands for its curves."""

    def column(self, name: str) -> Document:
        """A reference to one column, for use in a spec."""
        return {"dataset": self.document["id"], "column": name}

    def __repr__(self) -> str:
        return f"<{self['id']}: {self['layout']}, {self['curve_count']} × {self['point_count']}>"
