import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from fda_methods.catalogue import CATALOGUE
from tests.harness import Served

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH; `make test` puts it there")
def test_the_wheel_serves_by_itself(tmp_path):
    target = tmp_path / "installed"
    subprocess.run(["uv", "build", "-q", "--wheel", "-o", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("fda_service-*.whl")
    subprocess.run(
        ["uv", "pip", "install", "-q", "--no-deps", "-p", sys.executable, "--target", target, wheel],
        check=True,
    )
    with Served(tmp_path) as service:
        service.environment["PYTHONPATH"] = str(target)
        where = [sys.executable, "-c", "import fda_worker; print(fda_worker.__file__)"]
        assert str(target) in subprocess.check_output(where, env=service.environment, cwd=tmp_path, text=True)
        client = service.serve(program=target / "bin" / "fda")
        assert client.result(CATALOGUE["regression"].example)["permutation_test"]["p_value"] < 0.01
        assert client.get("/workbench/app.js").status_code == 200


@pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH; `make test` puts it there")
def test_the_client_installs_and_runs_without_the_service_package(client, tmp_path):
    python = tmp_path / "bin" / "python"
    subprocess.run(["uv", "venv", "-q", "-p", sys.executable, tmp_path], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "-p", python, ROOT / "client"], check=True)
    program = (
        f"from fda_client import Client; fda = Client('{client.base_url}'); "
        "print(fda.run(method='evaluate', data={'t': [0, 1], 'values': [[1, 3]]}).curves(0.5))"
    )
    assert subprocess.check_output([python, "-c", program], cwd=tmp_path, text=True) == "[2.]\n"
    assert not list(tmp_path.glob("lib/*/site-packages/scipy"))


def test_compose_publishes_only_the_api_on_loopback_and_needs_a_key():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    published = {name: service["ports"] for name, service in services.items() if "ports" in service}
    assert published == {"api": ["127.0.0.1:${FDA_PORT:-8000}:8000"]}
    assert services["api"]["environment"]["FDA_API_KEYS"].startswith("${FDA_API_KEYS:?")
    assert "--appendonly yes --appendfsync always" in " ".join(services["redis"]["command"])
