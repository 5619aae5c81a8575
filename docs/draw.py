"""Redraw the pictures under docs/images: `python docs/draw.py`.

A figure that a block of the tutorial makes is saved under the name of the image that follows it.
The picture of the report needs Playwright, and Chromium on the PATH.
"""

import io
import re
import shutil
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image
from playwright.sync_api import sync_playwright

from lineal.cli.actions import demo

DOCS = Path(__file__).parent
WIDTH, HEIGHT = 860, 610
BLOCK = re.compile(r"^```python\n(.*?)^```\n(?:\n!\[[^\]]*\]\(([^)]*)\))?", re.M | re.S)


def save_small(image: Image.Image, path: Path) -> None:
    image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(
        path, optimize=True
    )


def draw_tutorial() -> None:
    plt.switch_backend("agg")
    plt.rcParams["figure.figsize"] = (5.6, 3.4)
    names: dict[str, object] = {}
    for code, picture in BLOCK.findall((DOCS / "tutorial.md").read_text("utf-8")):
        exec(code, names)
        if picture:
            plt.savefig(png := io.BytesIO(), format="png", dpi=90)
            save_small(Image.open(png), DOCS / picture)
        plt.close("all")


def photograph_report() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        demo("breast-cancer", Path(folder), force=False, as_json=False, report=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(Path(folder, "report.html").as_uri())
        whole = Image.open(io.BytesIO(page.screenshot(full_page=True)))
        second = page.locator("#errors").evaluate("part => part.offsetTop")
    both = Image.new("RGB", (2 * WIDTH, HEIGHT))
    for index, top in enumerate([10, second - 25]):
        both.paste(whole.crop((0, top, WIDTH, top + HEIGHT)), (index * WIDTH, 0))
    save_small(both, DOCS / "images" / "report.png")


if __name__ == "__main__":
    draw_tutorial()
    photograph_report()
