"""What is timed. Each side starts from the same raw samples and ends with numbers that can be compared."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import fdatools
import numpy as np
from skfda import FDataGrid

from benchmarks.measure import Measured, apart
from fda_methods.documents import to_document
from fda_methods.vocabulary.coefficients import CoefficientSet, stored_functions

SPLINES = {"type": "bspline", "size": 20}
SIMPSON = 5e-2
"""The tolerance where a peer integrates by Simpson's rule, which weights the noise differently."""
VARIANTS, FIXED = {}, {}
"""By title: those that take a sample of any size, and those that have their own data."""

_R_SCRIPT = """
suppressMessages(library(fda))
numbers <- function(name, shape) drop(matrix(readBin(name, "double", prod(shape)), shape[1]))
splines <- function(t, size = 20, order = 4) create.bspline.basis(range(t), size, order)
peak <- function() as.numeric(gsub("[^0-9]", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
{arrays}
before <- peak()
seconds <- c()
while (length(seconds) < 15 && sum(seconds) < 0.5) {{
  setTimeLimit(elapsed = {patience})
  start <- Sys.time()
  invisible(capture.output(found <- local({{ {call} }})))
  seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
}}
setTimeLimit()
writeBin(c(min(seconds), (peak() - before) * 1024 / 1e6, as.numeric({answer})), "answer")
"""


@dataclass(frozen=True)
class Peer:
    """Only `call` is timed, and `answer` reads what it found."""

    call: Callable
    answer: Callable = np.asarray
    ragged: bool = False
    """Whether it takes curves on their own points."""

    def measure(self, patience):
        return apart(self.call, lambda found: np.ravel(self.answer(found)), patience)


@dataclass(frozen=True)
class InR:
    """Two expressions, the second of `found`. R sees the `arrays` transposed, with a column for each curve."""

    call: str
    answer: str
    arrays: dict
    read: Callable = np.asarray
    """What is made of that answer here."""
    ragged = False

    def measure(self, patience):
        if not shutil.which("Rscript"):
            return None
        with tempfile.TemporaryDirectory() as folder:
            lines = []
            for name, array in self.arrays.items():
                np.asarray(array, dtype=float).tofile(Path(folder, name))
                lines.append(f"{name} <- numbers('{name}', c({', '.join(map(str, np.shape(array)[::-1]))}))")
            script = _R_SCRIPT.format(
                arrays="\n".join(lines), call=self.call, answer=self.answer, patience=patience
            )
            ended = subprocess.run(["Rscript", "-"], input=script, cwd=folder, text=True, capture_output=True)
            if "time limit" in ended.stderr:
                return Measured(patience)
            assert ended.returncode == 0, ended.stderr
            seconds, added, *answer = np.fromfile(Path(folder, "answer"))
        return Measured(seconds, added, self.read(np.array(answer)))


@dataclass(frozen=True)
class Workload:
    spec: dict
    answer: Callable = lambda result: 0
    peers: dict = field(default_factory=dict)
    tolerance: float = 1e-6
    """Relative to the largest number compared."""
    minimized: bool = False
    """Whether the answer is an objective or an error, so that ours may be lower by any amount."""


def variant(title, **options):
    def register(function):
        VARIANTS[title] = lambda sample: function(sample, **options)
        return function

    return register


def fixed(title, target=2):
    def register(function):
        FIXED[title] = function, target
        return function

    return register


def functions(coefficient_set):
    return stored_functions(to_document(CoefficientSet.model_validate(coefficient_set)))


def shapes(rows):
    """Without their signs and sizes."""
    return np.abs(rows) / np.linalg.norm(rows, axis=1, keepdims=True)


def by_fdatools(x, basis=None, lam=0.0, **options):
    basis = basis or fdatools.BSpline(x.domain, 20)
    values, t = (list(x.values), list(x.t)) if x.ragged else (x.values.T, x.t)
    return fdatools.smooth(values, t, basis=basis, lam=lam, **options)


def by_scikit_fda(x):
    return FDataGrid(x.values, x.t)
