"""Opens the page of `show --html` in headless Chromium. ONNX_SHAPES names the binary."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens a model's page. The test fails on a request, a console message, an exception or a dialog."""
    html, pages, trouble = tmp_path / "page.html", [], []

    def open_page(model, *flags, width=1400, height=850, **device):
        data = model.read_bytes() if isinstance(model, Path) else model.SerializeToString()
        command = [os.environ["ONNX_SHAPES"], "show", "-", "--html", html, *flags]
        subprocess.run(command, input=data, capture_output=True)
        page = browser.new_page(offline=True, viewport={"width": width, "height": height}, **device)
        pages.append(page)
        page.on("request", lambda request: request.url.startswith(html.as_uri()) or trouble.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.goto(html.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []
