"""The casebook's pages follow from the examples. `make casebook` draws their pictures again."""

import ast
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from tests.harness import Served

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
FOLDER = ROOT / "docs" / "casebook"


def pictures_of(script):
    return re.findall(r'"(\w+\.png)"', script.read_text("utf-8"))


def pages():
    found, listed = {}, {False: [], True: []}
    for script in EXAMPLES:
        title, data, *story = (
            " ".join(part.split())
            for part in ast.get_docstring(ast.parse(script.read_text("utf-8"))).split("\n\n")
        )
        pictures = [
            f'<img src="{name}" alt="{name[:-4].replace("_", " ")}" width="420">'
            for name in pictures_of(script)
        ]
        link = f"The program is [`examples/{script.name}`](../../examples/{script.name})."
        found[FOLDER / f"{script.stem}.md"] = (
            "\n\n".join([f"# {title}", data, *story, "\n".join(pictures), link]) + "\n"
        )
        listed[data.startswith("Simulated")].append(f"- [{title}]({script.stem}.md)")
    index = [
        "# Casebook",
        "With the service running, `.venv/bin/python examples/gait.py` runs a case and saves its pictures.",
        "## Public data",
        "\n".join(listed[False]),
        "## Simulated data",
        "\n".join(listed[True]),
    ]
    return found | {FOLDER / "README.md": "\n\n".join(index) + "\n"}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Served(folder) as service:
        environment = os.environ | {"FDA_URL": str(service.serve().base_url), "no_proxy": "127.0.0.1"}
        for script in EXAMPLES:
            subprocess.run([sys.executable, script], cwd=FOLDER, env=environment, check=True)
            for name in pictures_of(script):  # small enough to keep in git
                picture = Image.open(FOLDER / name).convert("RGB")
                picture.resize((picture.width * 2 // 3, picture.height * 2 // 3)).quantize(
                    256, Image.Quantize.MAXCOVERAGE
                ).save(FOLDER / name, optimize=True)
