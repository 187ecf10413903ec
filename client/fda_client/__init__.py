"""The Python client of fda-service."""

from fda_client.clients import AsyncClient, Client
from fda_client.errors import FdaError, FdaWarning
from fda_client.results import Curves, Dataset, Job, Result

__all__ = ["AsyncClient", "Client", "Curves", "Dataset", "FdaError", "FdaWarning", "Job", "Result"]
