"""The report in headless Chromium."""

import shlex
import shutil
from urllib.parse import unquote, urlparse

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def opened(built):
    """The page, the faults that it raised, and the addresses that it asked for."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    faults, requests = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(offline=True)
        page.set_default_timeout(120_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((built / "results/report.html").as_uri())
        yield page, faults, requests
        browser.close()


def test_it_has_no_fault_and_asks_for_nothing(opened):
    page, faults, requests = opened
    assert faults == []
    assert [url for url in requests if not url.startswith("data:")] == [page.url]


def test_every_figure_is_drawn_and_has_its_files(opened, built):
    page = opened[0]
    widths = page.eval_on_selector_all("figure img", "all => all.map(i => i.naturalWidth)")
    assert len(widths) == page.locator("figure").count() == 10 + 2 * 3
    assert min(widths) > 300
    links = page.eval_on_selector_all("a.file", "all => all.map(a => a.href)")
    assert len(links) == 2 * len(widths)
    for path in (unquote(urlparse(link).path) for link in links):
        if path.endswith(".pdf"):
            assert (built / path).read_bytes().startswith(b"%PDF")
        else:
            assert len(pd.read_csv(path))


def test_every_link_within_the_page_has_its_target(opened):
    lost = "all => all.map(a => a.hash.slice(1)).filter(id => !document.getElementById(id))"
    assert opened[0].eval_on_selector_all("a[href^='#']", lost) == []


def test_a_users_text_stays_text(opened):
    page = opened[0]
    summary = page.locator("summary", has_text="<script>")
    assert summary.inner_text() == "<script> <img src=x onerror=alert(1)> costs $5$"
    assert page.locator("script").count() == 1


def test_tables_sort_by_number(opened):
    table = opened[0].locator("#answer table").first
    column = table.locator("th").all_inner_texts().index("p95 delay (ms)") + 1
    for descending in (False, True):
        table.locator(f"th:nth-child({column})").click()
        delays = list(map(float, table.locator(f"td:nth-child({column})").all_inner_texts()))
        assert len(delays) == 5 and delays == sorted(delays, reverse=descending)


def test_printing_unfolds_every_section(opened):
    page = opened[0]
    folded = page.locator("details:not([open])")
    assert folded.count() > 0
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert folded.count() == 0
    page.evaluate("dispatchEvent(new Event('afterprint'))")


def test_a_figures_command_rebuilds_it(opened, project):
    command = shlex.split(opened[0].locator("#scenarios figcaption code").first.text_content())
    figure = project / next(word for word in command if word.endswith(".pdf"))
    before = figure.read_bytes()
    figure.write_bytes(b"")
    project.run(*command)
    assert figure.read_bytes() == before
