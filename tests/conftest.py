import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from tests.harness import Served

threadpool_limits(1)


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """`fda serve` with default settings, shared by the tests that leave it running."""
    with Served(tmp_path_factory.mktemp("service")) as service:
        yield service.serve()
