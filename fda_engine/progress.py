"""How a long computation says how far it is, to whoever listens."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[float], object]] = ContextVar("listener", default=lambda _: None)


@contextmanager
def listening(listener: Callable[[float], object]) -> Iterator[None]:
    """`listener` is told the share that is done. It may be told a smaller one than before."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def stage(start: float, end: float) -> Iterator[None]:
    """What is inside counts for this stretch of the whole."""
    outer = _listener.get()
    with listening(lambda share: outer(start + share * (end - start))):
        yield
    outer(end)


def quietly() -> AbstractContextManager[None]:
    """For a step too small to report."""
    return listening(lambda _: None)


def tracked[T](items: Sequence[T]) -> Iterator[T]:
    """`items`, as equal parts of the present stage."""
    for place, item in enumerate(items):
        yield item
        _listener.get()((place + 1) / len(items))
