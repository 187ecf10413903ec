"""The examples in the docs run."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fda_worker.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(language, marker=""):
    return [
        pytest.param(code, id=f"{page.stem} {number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        )
        if marker in code
    ]


def run(client, folder, *command):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "no_proxy": "127.0.0.1",
        "FDA_URL": str(client.base_url),
    }
    shutil.copy(ROOT / "docs" / "wachstum.csv", folder)
    words = [word.replace("127.0.0.1:8000", f"127.0.0.1:{client.port}") for word in command]
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "urn:fda:" not in done.stdout
    return done.stdout


@pytest.mark.parametrize("code", examples("json", '{"method"'))
def test_specs(client, code):
    assert client.result(json.loads(code))


@pytest.mark.parametrize("code", examples("sh", "curl ") + examples("sh", "fda submit"))
def test_commands(client, tmp_path, code):
    assert run(client, tmp_path, "sh", "-ec", code)


@pytest.mark.parametrize("code", examples("python"))
def test_programs(client, tmp_path, code):
    assert run(client, tmp_path, sys.executable, "-c", code)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not on PATH")
@pytest.mark.parametrize("code", examples("r"))
def test_r_programs(client, tmp_path, code):
    if subprocess.run(["Rscript", "-e", "library(httr2); library(jsonlite)"], capture_output=True).returncode:
        pytest.skip("R lacks httr2 or jsonlite")
    (tmp_path / "example.R").write_text(code.replace("127.0.0.1:8000", f"127.0.0.1:{client.port}"))
    assert "scores_2" in run(client, tmp_path, "Rscript", "example.R")


def test_the_readme_shows_the_answer_that_it_gets(client, tmp_path):
    text = PAGES[0].read_text("utf-8")
    command, shown = re.search(r"```sh\n(curl.*?)```\s+```text\n(.*?)```", text, re.S).groups()
    test = json.loads(run(client, tmp_path, "sh", "-ec", command))["result"]["permutation_test"]
    for name, value in test.items():
        assert float(re.search(rf'"{name}": ?([\d.]+)', shown)[1]) == pytest.approx(value, abs=1e-4)


def test_every_setting_is_documented():
    text = (ROOT / "docs" / "operations.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`FDA_{name.upper()}`" not in text] == []
