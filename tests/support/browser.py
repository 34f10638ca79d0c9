"""Headless Chromium, and a visitor who works the playground's page as a person would."""

import contextlib
import shutil

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE = 60_000  # ms; the first solve with a kernel compiles its loops


@contextlib.contextmanager
def chromium():
    if CHROMIUM is None:
        pytest.skip("there is no Chromium on the PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE) as it:
        yield it


class Visitor:
    """Finds places by reading the numbers on the picture's axes, so that a test also checks the axes."""

    def __init__(self, page):
        from playwright.sync_api import expect

        self.page = page
        self.expect = expect
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(error))

    def sees(self, selector, text):
        self.expect(self.page.locator(selector)).to_contain_text(text)

    def waits(self):
        """Until the page has drawn all that was asked for."""
        self.expect(self.page.locator("#primal .drawing > svg")).to_be_visible()
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        self.expect(self.page.locator("#app")).to_have_attribute("aria-busy", "false")

    def at(self, point, side="primal"):
        """The pixel of a point in the data's units."""
        self.waits()
        picture = self.page.locator(f"#{side} .picture")
        picture.scroll_into_view_if_needed()
        ticks = picture.evaluate(
            """(picture) => [...picture.querySelectorAll("text[text-anchor]")].map((text) => {
                const place = new DOMPoint(text.x.baseVal[0].value, text.y.baseVal[0].value - 4);
                const { x, y } = place.matrixTransform(text.getScreenCTM());
                return [text.getAttribute("text-anchor"), Number(text.textContent.replace("−", "-")), x, y];
            })"""
        )
        pixel = []
        for axis, anchor in enumerate(("middle", "end")):
            first, *_, last = [(tick[1], tick[2 + axis]) for tick in ticks if tick[0] == anchor]
            pixel.append(first[1] + (point[axis] - first[0]) / (last[0] - first[0]) * (last[1] - first[1]))
        return pixel

    def drags(self, start, end, side="primal"):
        start, end = self.at(start, side), self.at(end, side)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=4)
        self.page.mouse.up()

    def points(self):
        """The rows of the table, as [x, y, class]."""
        self.waits()
        self.page.locator("#table").evaluate(
            "(table) => { table.open = true; table.dispatchEvent(new Event('toggle')) }"
        )
        return self.page.locator("#table tbody tr").evaluate_all(
            """(lines) => lines.map((line) => [...line.querySelectorAll("input, select")].map(
                (field) => field.type === "number" ? field.valueAsNumber : field.value))"""
        )
