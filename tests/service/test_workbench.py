"""The workbench, in a real Chromium."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from fda_methods.catalogue import CATALOGUE
from tests.harness import Served, wait_until
from tests.service.specs import ENDLESS

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
expect.set_options(timeout=30_000)

HOSTILE = [
    "<img src=x onerror=window.pwned=1>",
    "'\"\\); pwned=1 //",
    "__proto__",
    "</svg><script>pwned=1</script>",
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Open a page that must raise no error, and ask nothing of any other host."""
    context, faults = browser.new_context(viewport={"width": 1440, "height": 900}), []
    context.grant_permissions(["clipboard-read", "clipboard-write"])

    def open_page(client, link=""):
        page, home = context.new_page(), str(client.base_url).rstrip("/")
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: home in request.url or faults.append(request.url))
        page.goto(f"{home}/{link}")
        return page

    yield open_page
    assert not any(page.evaluate("window.pwned") for page in context.pages)
    context.close()
    assert faults == []


@pytest.fixture
def page(visit, client):
    opened = visit(client)
    expect(opened.locator("#options .field").first).to_be_visible()
    return opened


def drop(page, text, name="curves.csv"):
    script = (
        "([text, name]) => { const d = new DataTransfer(); d.items.add(new File([text], name)); return d; }"
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": page.evaluate_handle(script, [text, name])})


def two_groups(ids=(), groups=("control", "treated")):
    t, rng = np.linspace(0, 10, 30).round(2), np.random.default_rng(0)
    values = (
        np.sin(t) + np.arange(16)[:, None] % 2 * np.exp(-((t - 6) ** 2)) + 0.2 * rng.normal(size=(16, 30))
    )
    frame = pd.DataFrame(
        values.round(3), pd.Index([*ids, *(f"p{row}" for row in range(len(ids), 16))], name="id"), t
    )
    frame.insert(0, "group", list(groups) * 8)
    return frame.to_csv(sep=";", decimal=",")


def pick(page, method):
    page.select_option("#method", index=list(CATALOGUE).index(method))


def run(page, status="succeeded"):
    before = page.url
    page.click("#run")
    expect(page).not_to_have_url(before)
    expect(
        page.locator(f'#outcome a[href="#{page.url.partition("#")[2]}"] >> xpath=../../span')
    ).to_have_text(status)
    return page.url.partition("#")[2]


def figure(page, title):
    return page.get_by_role("figure", name=title, exact=True).locator("svg")


def field(page, pointer):
    return page.locator(f'[data-pointer="{pointer}"]')


def test_from_a_dropped_file_to_a_permutation_test(page, client, visit):
    drop(page, two_groups())
    expect(page.locator("#reading")).to_contain_text("16 curves of 30 points")
    for method in ("regression", "t_test"):
        pick(page, method)
        job = run(page)
        expect(figure(page, "Permutation test")).to_contain_text("shaded where significant")
    p_value = client.job(job)["result"]["permutation_test"]["p_value"]
    expect(page.locator("dd").first).to_have_text(f"{p_value:g}")
    expect(figure(visit(client, f"#{job}"), "Permutation test")).to_be_visible()


def test_every_example_runs_from_its_form_and_is_drawn(page, client):
    for name, method in CATALOGUE.items():
        pick(page, name)
        job = run(page)
        plots = client.get(f"/v1/jobs/{job}/plots").json()["items"]
        expect(figure(page, plots[0]["title"])).to_be_visible()
        assert client.get(f"/v1/jobs/{job}/spec").json().keys() >= method.example.keys()


def test_hostile_text_stays_text(page, tmp_path):
    drop(page, two_groups(HOSTILE, HOSTILE[1:3]).replace("group", "it's $(touch pwned)"), "<b>.csv")
    expect(page.locator("#reading td").first).to_have_text(HOSTILE[0])
    for method, title, text in [
        ("smooth", "The fit over the data", HOSTILE[0]),
        ("cluster", "Clusters", "centres"),
        ("anova", "Means of the groups", HOSTILE[1]),
    ]:
        pick(page, method)
        run(page)
        expect(figure(page, title)).to_contain_text(text)
    for button, command in [("#copy-curl", ["sh", "-ec"]), ("#copy-python", [sys.executable, "-c"])]:
        page.click(button)
        expect(page.locator(button)).to_have_text("Copied")
        code = page.evaluate("navigator.clipboard.readText()")
        done = subprocess.run(
            [*command, code], cwd=tmp_path, env=os.environ | {"no_proxy": "*"}, capture_output=True, text=True
        )
        assert "permutation_test" in done.stdout, done.stderr
    assert not list(tmp_path.iterdir())


def test_an_ambiguous_file_is_settled_by_a_click(page):
    drop(page, "age,weight,height\n3,10,80\n1,12,85\n2,14,90\n")
    page.get_by_role("button", name="layout: columns").click()
    expect(page.locator("#reading")).to_contain_text("2 curves of 3 points")


def test_errors_appear_at_the_field_at_fault(page):
    field(page, "/basis/size").locator("input").fill("64")
    page.click("#run")
    expect(field(page, "/basis/size").get_by_role("alert")).to_contain_text("odd")
    field(page, "/basis/size").locator("input").fill("13")
    run(page)
    expect(page.locator("#setup [role=alert]:visible")).to_have_count(0)
    page.check("#as-json")
    assert json.loads(page.input_value("#json"))["basis"]["size"] == 13


def test_the_slider_moves_the_fit_and_leaves_no_jobs(page, client):
    job = run(page)
    line = figure(page, "The fit over the data").locator(".mark-line path").first
    before = line.get_attribute("d")
    page.locator("#tuning").press("Home")
    expect(line).not_to_have_attribute("d", before)
    wait_until(lambda: client.get("/v1/jobs").json()["items"][0]["id"] == job)
    chosen, kept = client.job(job)["result"]["lambda"], client.job(run(page))["result"]["lambda"]
    assert kept == pytest.approx(chosen / 1e6, rel=0.01)


def test_the_slider_keeps_a_default_penalty_local(page, client):
    t = np.geomspace(1, 1e4, 30)
    page.check("#as-json")
    data = {"t": t.tolist(), "values": [np.sin(np.log(t)).round(1).tolist()]}
    page.fill("#json", json.dumps({"method": "smooth", "data": data}))
    run(page)
    page.locator("#tuning").press("Home")
    expect(page.locator("#json")).to_have_value(re.compile('"local": true'))


def test_a_result_is_downloaded_and_feeds_the_next_job(page, client):
    first = run(page)
    with page.expect_download() as saving:
        page.get_by_label("Download").select_option(label="curves (CSV)")
    assert pd.read_csv(saving.value.path()).shape == (35, 102)
    page.get_by_label("Use as data").select_option(label="curves")
    pick(page, "fpca")
    assert client.get(f"/v1/jobs/{run(page)}/spec").json()["data"] == {"job": first, "field": "curves"}


def test_a_long_job_shows_progress_and_is_canceled(page):
    page.check("#as-json")
    page.fill("#json", json.dumps(ENDLESS))
    run(page, "running")
    expect(page.locator("#outcome output")).to_contain_text(" of ")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".status")).to_have_text("canceled")


def test_a_key_is_asked_for_until_it_is_right(visit, tmp_path):
    with Served(tmp_path, api_keys="ann:a-secret") as service:
        page = visit(service.serve(workers=1, secret="a-secret"))
        for key in ("wrong", "a-secret"):
            expect(page.locator("#key")).to_be_visible()
            page.fill("#key", key)
            with page.expect_response("**/v1/methods"):
                page.press("#key", "Enter")
        expect(page.locator("#options .field").first).to_be_visible()
        run(page)
        expect(figure(page, "Residuals")).to_be_visible()
