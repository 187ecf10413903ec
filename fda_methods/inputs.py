"""Where a spec's references to datasets and to other jobs are looked up."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fda_engine.errors import Field, InputError
from fda_methods.documents import Document
from fda_methods.examples import EXAMPLES, example
from fda_methods.problems import suggestion
from fda_methods.schema import Model, Spec


class DatasetReference(Spec):
    dataset: str
    """The id of an upload, or an example such as "example:gait_hip"."""


class JobReference(Spec):
    job: str
    """This job waits for that one, and fails if it does."""
    field: str = "curves"
    """A dotted path or JSON Pointer into its result."""


class Inputs:
    """The examples alone. The service and `fda run` add their own."""

    def dataset(self, name: str) -> Document:
        if name not in EXAMPLES:
            hint = (
                suggestion(name, EXAMPLES) if name.startswith("example") else "GET /v1/datasets lists yours."
            )
            raise InputError(f"There is no dataset {name[:60]!r}. {hint}", "dataset")
        return example(name)

    def result(self, job_id: str) -> Document:
        raise InputError(
            f"There is no job {job_id[:60]!r} here. Submit to a service, or paste its result.", "job"
        )


_inputs: ContextVar[Inputs] = ContextVar("inputs")


@contextmanager
def reading(inputs: Inputs) -> Iterator[None]:
    token = _inputs.set(inputs)
    try:
        yield
    finally:
        _inputs.reset(token)


def current_inputs() -> Inputs:
    return _inputs.get()


def references(node: object, field: Field = ()) -> Iterator[tuple[Field, DatasetReference | JobReference]]:
    """Every reference in a spec, with where it stands."""
    if isinstance(node, DatasetReference | JobReference):
        yield field, node
    elif isinstance(node, Model | dict):
        for name, child in (vars(node) if isinstance(node, Model) else node).items():
            yield from references(child, (*field, name))
