"""Write the files that follow from the catalogue: `make generate`. A test fails when they are stale."""

import json
from pathlib import Path

from fda_api.app import create_app
from fda_methods.catalogue import CATALOGUE
from fda_methods.method import JobSpec
from fda_methods.schema import field_names
from fda_methods.vocabulary.block import CurvesBlock
from fda_worker.settings import Settings
from scripts import casebook

ROOT = Path(__file__).parents[1]


def generated_files():
    document = create_app(Settings()).openapi()
    return {
        ROOT / "openapi" / "openapi.json": json.dumps(document, indent=1, ensure_ascii=False) + "\n",
        ROOT / "docs" / "reference.md": reference(document["components"]["schemas"]),
        **casebook.pages(),
    }


def reference(schemas):
    def fields(name, skipped=()):
        required = schemas[name].get("required", ())
        rows = ["| field | default | meaning |", "| --- | --- | --- |"]
        for field, schema in schemas[name]["properties"].items():
            if field not in skipped:
                default = "" if schema.get("default") is None else f"`{json.dumps(schema['default'])}`"
                default = "always" if field in required and name.endswith("Result") else default
                default = "required" if field in required and not default else default
                rows.append(f"| `{field}` | {default} | {meaning(schema)} |")
        return "\n".join(rows).replace(
            "| default |", "| present |" if name.endswith("Result") else "| default |"
        )

    def meaning(schema):
        options = [schema, *schema.get("anyOf", ())]
        linked = [schemas[each["$ref"].split("/")[-1]] for each in options if "$ref" in each]
        text = schema.get("description") or (linked[0].get("description", "") if len(linked) == 1 else "")
        choices = [value for each in options for value in each.get("enum", ())]
        listed = "One of " + ", ".join(f"`{value}`" for value in choices) + ". " if choices else ""
        return " ".join((listed + text).split()).replace("|", "\\|")

    common = schemas[CATALOGUE["evaluate"].spec.__name__]["properties"].keys() - field_names(JobSpec)
    parts = [
        "# Field reference",
        "Made from the code by `make generate`. [Specs](specs.md) explains the shared parts, "
        "[methods](methods.md) the definitions, and `/docs` has every nested field.",
        "## Any spec",
        fields(CATALOGUE["evaluate"].spec.__name__, skipped=common),
        "## A curves block",
        fields("CurvesBlock"),
    ]
    for name, method in CATALOGUE.items():
        has_block = issubclass(method.spec, CurvesBlock)
        shared = {*field_names(JobSpec), *(field_names(CurvesBlock) if has_block else ())}
        parts += [
            f"## `{name}`",
            method.summary + (" It takes the fields of a curves block." if has_block else ""),
        ]
        parts.append(f"```json\n{json.dumps(method.example)}\n```")
        if set(field_names(method.spec)) - shared:
            parts.append(fields(method.spec.__name__, skipped=shared))
        parts += ["Result:", fields(method.results[0].__name__, skipped={"generated_ids"})]
        parts.append("Plots, where they suit: " + ", ".join(f"`{plot.name}`" for plot in method.plots) + ".")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
