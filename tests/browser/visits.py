"""Models for the site's tests, and steps that many of them take."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from pages import parse
from playwright.sync_api import Page, expect

FIREFOX_DOWNLOADS = tempfile.TemporaryDirectory()


def command(*arguments, folder=None):
    return subprocess.run([os.environ["ONNX_SHAPES"], *arguments], cwd=folder, capture_output=True, text=True)


def saved(model, path, **how):
    onnx.save(model, path, **how)
    return path


def pick(site, *paths):
    site.set_input_files("#picker", paths)


def open_model(site, *paths):
    pick(site, *paths)
    expect(site.locator(".viewer h1")).to_have_text(paths[0].name)


def choose(site, **choices):
    for name, value in choices.items():
        if value is True:
            site.check(f"#to-{name}")
        else:
            site.select_option(f"#to-{name}", value)


def download_by(site: Page, action: Callable[[], None]) -> tuple[str, bytes]:
    """A name and bytes. Playwright does not hear of Firefox's downloads, so their folder is watched."""
    if site.context.browser.browser_type.name != "firefox":
        with site.expect_download() as pending:
            action()
        return pending.value.suggested_filename, pending.value.path().read_bytes()
    action()
    end = time.monotonic() + 30
    while time.monotonic() < end:
        site.wait_for_timeout(100)
        # Until it is whole, there are an empty file and a part.
        files = list(Path(FIREFOX_DOWNLOADS.name).iterdir())
        if len(files) == 1 and files[0].suffix != ".part" and (content := files[0].read_bytes()):
            files[0].unlink()
            return files[0].name, content
    raise TimeoutError("no file was downloaded")


def download(site, at=0):
    """A file that the panel offers."""
    return download_by(site, site.locator(".download").nth(at).click)


def run_shown_command(site, folder):
    """Runs what the panel shows, in a shell. Gives the names and the bytes of the files that it adds."""
    script = 'onnx-shapes() { "$ONNX_SHAPES" "$@"; }\n' + site.text_content("#command")
    before = set(folder.iterdir())
    subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, check=True)
    return {path.name: path.read_bytes() for path in set(folder.iterdir()) - before}


def add_weight(model, name, shape, seed=0):
    weight = np.random.default_rng(seed).random(shape, np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    return model


def with_weights(batch):
    """Shape arithmetic, and a weight that is too large to be read."""
    model = parse(f"""g(float[{batch}, t, 128] x) => (float[{batch}, t, 128] y) {{
        s = Shape(x) p = MatMul(x, w) y = Reshape(p, s) }}""")
    return add_weight(model, "w", (128, 128))


def with_data_file(folder: Path, location="m.data"):
    path = saved(with_weights("n"), folder / "m.onnx", save_as_external_data=True, location=location)
    return path, folder / location
