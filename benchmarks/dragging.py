"""Count the frames that the playground shows in Chromium during a drag:  python -m benchmarks.dragging"""

import shutil
import threading
import time

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

from robustsep.teaching.playground.board import Board
from robustsep.teaching.playground.problems import PROBLEMS
from robustsep.teaching.playground.server import Server
from robustsep.teaching.playground.session import Session

POINTS = 100
SECONDS = 2.0
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
# Circle the pointer, and count the browser's frames in which the picture has changed.
DRAG = """async (picture, [x, y, seconds]) => {
    const start = performance.now();
    let last = picture.querySelector(".drawing > svg");
    let frames = 0;
    while (performance.now() < start + 1000 * seconds) {
        const angle = (performance.now() - start) / 100;
        const place = { clientX: x + 15 * Math.sin(angle), clientY: y + 15 * Math.cos(angle) - 15 };
        picture.dispatchEvent(new PointerEvent("pointermove", { isPrimary: true, ...place }));
        await new Promise(requestAnimationFrame);
        if (!last.isConnected) frames += 1;
        last = picture.querySelector(".drawing > svg");
    }
    return frames;
}"""


def cpu_seconds() -> np.ndarray:
    """The CPU time so far of Python, and of the browser's processes."""
    children = [child.cpu_times() for child in psutil.Process().children(recursive=True)]
    return np.array([time.process_time(), sum(times.user + times.system for times in children)])


def drag(page: Page) -> str:
    """Drag the first point round a small circle."""
    page.wait_for_selector("#primal .drawing svg", timeout=120_000)
    page.press("#primal .picture", "n")
    ring = page.locator("#primal .halo circle").bounding_box()
    assert ring is not None
    x, y = ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    before = cpu_seconds()
    frames = page.locator("#primal .picture").evaluate(DRAG, [x, y, SECONDS])
    python, browser = 1000 * (cpu_seconds() - before) / max(frames, 1)
    return f"{frames / SECONDS:16.0f}{python:10.0f}{browser:10.0f}"


def main() -> None:
    print(f"{POINTS} points; the last two columns are milliseconds of CPU for each frame")
    print(f"{'frames a second':>36}{'Python':>10}{'browser':>10}")
    with Server(Session(), 0) as server, sync_playwright() as driver:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for problem, choice in PROBLEMS.items():
            preset = "overlapping" if choice.sliders or problem == "slack LP" else "separable"
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            page.goto(server.address + Board(problem=problem).with_preset(preset, POINTS).to_link())
            print(f"  {problem:18}{drag(page)}")
            page.close()
        browser.close()
        server.shutdown()


if __name__ == "__main__":
    main()
