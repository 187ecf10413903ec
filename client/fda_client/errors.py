"""What the service refuses or warns of."""

from typing import Any


class FdaError(Exception):
    """The service's own message. `problem` is its whole problem document."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem)
        self.problem = problem
        self.status: int = problem["status"]
        self.errors: list[dict[str, str]] = problem.get("errors", [])

    def __str__(self) -> str:
        return str(self.problem["detail"])


class FdaWarning(UserWarning):
    """One of a job's `warnings`."""
