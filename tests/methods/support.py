import orjson
import pytest

from fda_api.local import run_here
from fda_methods.documents import to_json
from fda_methods.problems import ProblemError
from fda_methods.runner import check, parse_spec
from tests.harness import encode


def job(spec):
    return orjson.loads(to_json(run_here(encode(spec))))


def result(spec):
    return job(spec)["result"]


def refusal(spec):
    """The first fault of a spec that is refused before it would be queued."""
    with pytest.raises(ProblemError) as caught:
        check(parse_spec(spec if isinstance(spec, bytes) else encode(spec)))
    assert caught.value.problem.status == 422
    return caught.value.problem.errors[0]
