"""Opens the page of `show --html` and the site in a headless browser.

ONNX_SHAPES names the binary. With `--browser firefox`, that takes the place of Chromium.
"""

import contextlib
import functools
import http.server
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from visits import FIREFOX_DOWNLOADS

ROOT = Path(__file__).parents[2]
SITE = ROOT / "target" / "site"
expect.set_options(timeout=30_000)
# Some tests run the binary in another folder.
os.environ["ONNX_SHAPES"] = os.path.abspath(os.environ["ONNX_SHAPES"])


def pytest_addoption(parser):
    parser.addoption("--browser", choices=["chromium", "firefox"], default="chromium")


@pytest.fixture(scope="session")
def browser(pytestconfig):
    with sync_playwright() as playwright:
        if pytestconfig.getoption("browser") == "firefox":
            path = shutil.which("firefox-esr") or shutil.which("firefox")
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=path, downloads_path=FIREFOX_DOWNLOADS.name
            )
        else:
            yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def chromium_only(browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("it needs Chromium's own protocol")


def watch(page, trouble):
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))


@pytest.fixture
def show(browser, tmp_path):
    """Opens a model's page. The test fails on a request, a console message, an exception or a dialog."""
    html, pages, trouble = tmp_path / "page.html", [], []

    def open_page(model, *flags, width=1400, height=850, **device):
        data = model.read_bytes() if isinstance(model, Path) else model.SerializeToString()
        command = [os.environ["ONNX_SHAPES"], "show", "-", "--html", html, *flags]
        subprocess.run(command, input=data, capture_output=True)
        page = browser.new_page(viewport={"width": width, "height": height}, **device)
        pages.append(page)
        page.on("request", lambda sent: sent.url.startswith((html.as_uri(), "data:")) or trouble.append(sent.url))
        watch(page, trouble)
        page.goto(html.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def served(folder: Path) -> Iterator[str]:
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def assets() -> Iterator[str]:
    """The address of the page's scripts."""
    with served(ROOT / "src" / "report" / "page" / "assets") as root:
        yield root


@pytest.fixture(scope="session")
def address():
    """The site that `web/build` has made is below the root, as on a shared host."""
    assert (SITE / "index.html").exists(), "run web/build first"
    with served(SITE.parent) as root:
        yield root + "site/"


@pytest.fixture
def site(browser, address):
    """The test fails on a console message, an exception, or any request but one for a file of the site."""
    context, trouble = browser.new_context(viewport={"width": 1400, "height": 850}), []
    own = {address + str(path.relative_to(SITE)) for path in SITE.rglob("*")} | {address, address + "?example"}

    def is_harmless(sent):
        return sent.method == "GET" and (sent.url.split("#")[0] in own or sent.url.startswith(("data:", "blob:")))

    context.on("request", lambda sent: is_harmless(sent) or trouble.append(sent.url))
    page = context.new_page()
    watch(page, trouble)
    page.goto(address)
    yield page
    context.close()
    assert trouble == []
