"""The OpenAPI document. Routes read and write JSON themselves, for speed, so their schemas are added here."""

from datetime import datetime
from typing import Any, Literal

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, Field
from pydantic.json_schema import models_json_schema

from fda_api.access import GUARDED_PATHS
from fda_api.digest import Digest
from fda_methods.catalogue import CATALOGUE
from fda_methods.datasets import DatasetSummary
from fda_methods.documents import Document
from fda_methods.schema import Result
from fda_worker.admission import Estimate
from fda_worker.record import JobSummary

_PREFIX = "#/components/schemas/"


class Job(JobSummary):
    result: None
    """Present once the job has succeeded."""


class JobPage(Result):
    items: list[Job]
    next_cursor: str | None


class Dataset(DatasetSummary):
    id: str
    created_at: datetime | None
    """Null for an example."""


class DatasetPage(Result):
    items: list[Dataset]
    next_cursor: str | None


class MethodEntry(BaseModel):
    name: str
    summary: str
    spec_schema: Document = Field(alias="schema")
    example: Document


class MethodPage(Result):
    items: list[MethodEntry]
    next_cursor: None


class PlotEntry(Result):
    name: str
    title: str
    url: str


class PlotPage(Result):
    items: list[PlotEntry]
    next_cursor: None


class Validation(Result):
    valid: Literal[True]
    method: str
    estimate: Estimate | None
    """Null if the job waits for another, so that its size is not yet known."""


class Health(Result):
    status: Literal["ok"]


def _reference(name: str) -> Document:
    return {"$ref": _PREFIX + name}


def reply(schema: str, description: str) -> Document:
    return {"description": description, "content": {"application/json": {"schema": _reference(schema)}}}


EVENT = {
    "type": "object",
    "properties": {
        "event": {"enum": ["status", "progress"]},
        "data": {
            "type": "string",
            "contentMediaType": "application/json",
            "contentSchema": _reference("Job"),
        },
    },
}

SPEC_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {
                "schema": _reference("JobSpec"),
                "examples": {
                    name: {"summary": each.summary, "value": each.example} for name, each in CATALOGUE.items()
                },
            }
        },
    }
}


def describe(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(
        title=app.title,
        summary=app.summary,
        version=app.version,
        license_info=app.license_info,
        routes=app.routes,
    )
    specs = {name: method.spec for name, method in CATALOGUE.items()}
    results = list(dict.fromkeys(result for method in CATALOGUE.values() for result in method.results))
    models: list[type[BaseModel]] = [
        *specs.values(),
        *results,
        JobPage,
        DatasetPage,
        PlotPage,
        Digest,
        MethodPage,
        Validation,
        Health,
    ]
    _, found = models_json_schema(
        [(model, "validation") for model in models], ref_template=_PREFIX + "{model}"
    )

    schemas = found["$defs"]
    schemas["JobSpec"] = {
        "oneOf": [_reference(spec.__name__) for spec in specs.values()],
        "discriminator": {
            "propertyName": "method",
            "mapping": {name: _PREFIX + spec.__name__ for name, spec in specs.items()},
        },
    }
    schemas["NarrowedResult"] = {
        "type": "object",
        "description": "The paths of a result that `fields` names.",
    }
    schemas["JobResult"] = {
        "anyOf": [*(_reference(each.__name__) for each in results), _reference("NarrowedResult")]
    }
    result = schemas["Job"]["properties"]["result"]
    result["anyOf"] = [_reference("JobResult"), {"type": result.pop("type")}]

    document["components"] = {
        "schemas": dict(sorted(schemas.items())),
        "securitySchemes": {
            "key": {"type": "http", "scheme": "bearer", "description": "Needed if keys are set."}
        },
    }
    for path, operations in document["paths"].items():
        for operation in operations.values() if path.startswith(GUARDED_PATHS) else ():
            operation["security"] = [{"key": []}, {}]
    return document
