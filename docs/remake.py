"""Remake the manual's pictures and the notebooks' outputs:  python docs/remake.py [gallery] [playground] [notebooks]"""

import base64
import io
import shutil
import sys
import threading
from pathlib import Path

import nbformat
import numpy as np
from matplotlib.figure import Figure
from nbclient import NotebookClient
from PIL import Image
from playwright.sync_api import sync_playwright
from scipy.spatial import KDTree

import robustsep as rs
from robustsep.teaching.demos import DEMOS, run_demo
from robustsep.teaching.playground.server import Server
from robustsep.teaching.playground.session import Session

ROOT = Path(__file__).parent.parent
IMAGES = ROOT / "docs" / "images"


def compact(png: bytes) -> bytes:
    """A palette makes these figures a third of the size. It keeps their flat colours exactly."""
    image, buffer = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    commonest = [colour for _, colour in sorted(image.getcolors(2**24), reverse=True)[:96]]
    spread = image.quantize(160, Image.Quantize.MAXCOVERAGE).getpalette()
    palette = np.vstack([commonest, np.reshape(spread, (-1, 3))]).astype(np.uint8)
    nearest = KDTree(palette).query(np.asarray(image))[1]
    small = Image.fromarray(nearest.astype(np.uint8))
    small.putpalette(palette.tobytes())
    small.save(buffer, "png", optimize=True)
    return buffer.getvalue()


def write(name: str, figure: Figure, dpi: float = 75) -> None:
    path = IMAGES / f"{name}.png"
    rs.plots.save(figure, path, dpi)
    path.write_bytes(compact(path.read_bytes()))


def gallery() -> None:
    for name, demo in DEMOS.items():
        write(name, demo.figure(), 110 if name == "duality" else 75)
    run_demo("spheres", IMAGES / "spheres.gif")
    write("verification", rs.plots.plot_verification(rs.verify(rs.load("breast_cancer"))))


def playground() -> None:
    """Photograph the page in Chromium, with the outlier pointed at."""
    with Server(Session("outlier", "soft margin"), 0) as server, sync_playwright() as driver:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        offline = ["--disable-background-networking", "--disable-component-update"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(server.address)
        page.wait_for_selector("#primal .drawing svg")
        for _ in range(2):
            page.press("#primal .picture", "n")
        page.locator("#primal .picture").blur()
        (IMAGES / "playground.png").write_bytes(compact(page.screenshot()))
        browser.close()
        server.shutdown()


def is_progress(output: nbformat.NotebookNode) -> bool:
    """A slow machine leaves frames of the progress line, and a new one a notice that it is compiling."""
    lines = output.text.split("\n") if output.get("name") == "stderr" else []
    return bool(lines) and all(line.startswith(("\r", "robustsep: compiling")) for line in lines if line)


def notebooks(pattern: str = "*") -> None:
    for path in sorted((ROOT / "notebooks").glob(f"{pattern}.ipynb")):
        notebook = nbformat.read(path, 4)
        NotebookClient(notebook, timeout=300, record_timing=False).execute()
        notebook.metadata.language_info = {"name": "python"}
        for cell in notebook.cells:
            outputs = cell.get("outputs", [])
            outputs[:] = [output for output in outputs if not is_progress(output)]
            for data in (output.get("data", {}) for output in outputs):
                if "image/png" in data:
                    data["image/png"] = base64.b64encode(compact(base64.b64decode(data["image/png"]))).decode()
        nbformat.write(notebook, path)


if __name__ == "__main__":
    jobs = {"gallery": gallery, "playground": playground, "notebooks": notebooks}
    for job in sys.argv[1:] or jobs:
        jobs[job]()
