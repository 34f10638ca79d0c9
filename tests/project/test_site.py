"""`make docs` gives a site whose links lead somewhere, and that is searched and typeset with no network."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.browser import Visitor, chromium

pytestmark = pytest.mark.notebooks
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build") / "site"
    command = [sys.executable, "-m", "sphinx", "-q", "--fail-on-warning", "-c", "docs", ".", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


def test_every_page_and_notebook_is_in_the_side_bar(site):
    front = (site / "index.html").read_text("utf-8")
    for path in [*ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]:
        assert f'href="{path.parent.name}/{path.stem}.html"' in front
    assert front.index("Tutorials") < front.index("docs/solving.html")


def test_it_is_searched_and_typeset_from_the_disk(site):
    with chromium() as browser:
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        user = Visitor(page)
        page.goto((site / "index.html").as_uri())
        page.get_by_role("textbox", name="Search").fill("bisector")
        page.keyboard.press("Enter")
        page.locator("#search-results").get_by_role("link", name="The hull dual").first.click()
        user.expect(page.locator(".math-block math").first).to_be_visible()
    assert all(url.startswith("file:") for url in requests)


def test_no_latex_is_left_unread(site):
    from bs4 import BeautifulSoup

    for path in site.glob("*/*.html"):
        for formula in BeautifulSoup(path.read_text("utf-8"), "html.parser").find_all("math"):
            assert not set("\\&") & set(formula.get_text()), (path.name, formula.get_text())
