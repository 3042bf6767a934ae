import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

import omop_ensemble
from tests.conftest import unavailable
from tests.reporting.sites import hospital, run_on


@pytest.fixture(scope="session")
def studied(tmp_path_factory):
    """The hospital's result, and the folder with its report and its export."""
    folder = tmp_path_factory.mktemp("studied")
    result = run_on(hospital(), folder)
    omop_ensemble.export(folder)
    return result, folder


# By module, as Playwright keeps an event loop running while it is open.
@pytest.fixture(scope="module")
def opened():
    """Opens a file in Chromium. The page must log no error and ask for nothing else."""
    if not (chromium := shutil.which("chromium")):
        unavailable("Chromium is not installed")

    @contextmanager
    def open_page(path, width=1200):
        page, faults = browser.new_page(viewport={"width": width, "height": 800}), []
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))
        page.set_default_timeout(15_000)
        page.goto(path.as_uri())
        settle(page)
        yield page
        settle(page)
        assert faults == []
        page.close()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield open_page
        browser.close()


def settle(page):
    page.wait_for_selector("body:not([aria-busy=true])")
