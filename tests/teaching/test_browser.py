"""The playground in headless Chromium, under real mouse events."""

import asyncio
import base64
import http.client
import io
import shutil
import threading
import time

import numpy as np
import pytest
from PIL import Image

import robustsep as rs
from robustsep.teaching.playground import browser, new_playground

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
GOLD = (0xF0, 0xE4, 0x42)


@pytest.fixture
def served():
    board, listener, loop = new_playground(), browser.listen(0), asyncio.new_event_loop()
    task = loop.create_task(browser.serve(board.figure, listener))
    thread = threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([task])])
    thread.start()
    yield board, listener.getsockname()
    loop.call_soon_threadsafe(task.cancel)
    thread.join()
    loop.close()


def test_it_answers_on_loopback_and_to_its_own_name_only(served):
    _, (address, port) = served
    assert address == "127.0.0.1"
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Origin": "http://other.invalid"}
    for path, headers, status in (
        ("/", {}, 200),
        ("/", {"Host": "other.invalid"}, 404),
        ("/ws", upgrade, 403),
    ):
        connection = http.client.HTTPConnection(address, port)
        connection.request("GET", path, headers=headers)
        assert connection.getresponse().status == status
        connection.close()
    with pytest.raises(rs.InputError, match="Cannot listen"):
        browser.listen(port)


class Visitor:
    """Points the mouse at places in the figure, and waits for what should follow."""

    def __init__(self, page, board):
        self.page, self.board = page, board

    def at(self, point, transform=None):
        x, y = (transform or self.board.panels.primal.transData).transform(point)
        corner = self.page.locator("canvas").first.bounding_box()
        return corner["x"] + x, corner["y"] + self.board.figure.bbox.height - y

    def choose(self, menu, label):
        (text,) = [text for text in self.board.menus[menu].labels if text.get_text() == label]
        x, y = self.at(text.get_position(), text.get_transform())
        self.page.mouse.click(x + 15, y)

    def picture(self):
        url = self.page.evaluate("figure.canvas.toDataURL()")
        return np.array(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGB"))

    def sees(self, verdict, holds=lambda: True):
        """Wait until the page shows the very pixels of a board with this verdict."""
        deadline, board = time.monotonic() + 60, self.board
        while time.monotonic() < deadline:
            if holds() and board.is_current and verdict in board.readout.verdict.get_text():
                drawn = getattr(board.figure.canvas, "renderer", None)
                if drawn and np.array_equal(self.picture(), np.asarray(drawn.buffer_rgba())[..., :3]):
                    return True
            self.page.wait_for_timeout(50)
        return False


@pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium on the PATH")
def test_real_mouse_events(served):
    playwright = pytest.importorskip("playwright.sync_api")
    board, (address, port) = served
    state, errors = board.state, []
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=CHROMIUM) as chromium:
        page = chromium.new_page(viewport={"width": 1024, "height": 768})
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"http://{address}:{port}/")
        visitor, mouse, n = Visitor(page, board), page.mouse, len(state.y)
        assert visitor.sees("optimal") and visitor.picture().shape[1] == 1024

        mouse.click(*visitor.at((3, -1)))
        assert visitor.sees("optimal", lambda: len(state.y) == n + 1)
        assert state.X[n] == pytest.approx([3, -1], abs=0.05)

        target = state.X[state.y < 0].mean(axis=0)
        mouse.down()
        mouse.move(*visitor.at(target), steps=6)
        mouse.up()
        assert visitor.sees("infeasible", lambda: board.held is None and abs(state.X[n] - target).max() < 0.05)
        x, y = board.panels.dual.transData.transform(board.solution.witness.point).astype(int)
        assert (visitor.picture()[::-1][y - 12 : y + 12, x - 12 : x + 12] == GOLD).all(axis=2).any()

        page.keyboard.down("Shift")
        mouse.click(*visitor.at(target))
        page.keyboard.up("Shift")
        assert visitor.sees("optimal", lambda: state.y[n] == -1)
        mouse.click(*visitor.at(target), button="right")
        assert visitor.sees("optimal", lambda: len(state.y) == n)

        visitor.choose("Points", "XOR")
        assert visitor.sees("infeasible")
        visitor.choose("Kernel", "Gaussian")
        assert visitor.sees("optimal", lambda: state.problem == "kernel SVM")
        mouse.click(*visitor.at((2, 0.5), board.sliders["C"].ax.transData))
        assert visitor.sees("optimal", lambda: state.values["C"] > 50)
        assert board.solution.params["C"] == state.values["C"]
    assert not errors
