import re
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.generate import generated_files
from tests.harness import Served


def test_generated_files_are_fresh():
    stale = [
        path.name for path, text in generated_files().items() if path.read_text(encoding="utf-8") != text
    ]
    assert not stale, "run `make generate`"


def test_the_manual_loads_nothing_from_elsewhere(client):
    links = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert len(links) >= 2
    assert all(link.startswith("/") and client.get(link).status_code == 200 for link in links)


@pytest.mark.parametrize(
    "phases",
    # Covering each branch of the spec's schema would take minutes, and the random specs do that job.
    [
        "examples,fuzzing,stateful",
        "coverage --exclude-operation-id submit_job --exclude-operation-id validate_job",
    ],
    ids=["random", "systematic"],
)
def test_schemathesis_finds_no_error_and_no_mismatch(tmp_path, phases):
    """A spec can fit the schema and still have no answer, so refusing one is not a mismatch."""
    with Served(tmp_path, time_limit_seconds=2) as service:
        client = service.serve()
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{client.base_url}/openapi.json"]
        options = (
            "--checks all --exclude-checks positive_data_acceptance --max-examples 20 --seed 1 --no-color"
            f" --phases {phases}"
        )
        done = subprocess.run([*command, *options.split()], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-6000:]
        assert "hit a bug" not in service.log.read_text()
