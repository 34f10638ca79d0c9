"""The playground in headless Chromium, under a real mouse, finger and keyboard."""

import contextlib
import io
import socket
import threading
from dataclasses import replace

import pytest
from PIL import Image
from pytest import approx

import robustsep as rs
from robustsep.teaching.playground.board import MAX_POINTS, Board
from robustsep.teaching.playground.server import Server
from robustsep.teaching.playground.session import Session
from tests.support.browser import Visitor, chromium

X = [[1, 5], [2, 7], [4, 5], [6, 7], [7, 5.5], [6, 9]]
STUDY = rs.Dataset(X, ["fail"] * 3 + ["pass"] * 3, feature_names=["hours", "sleep"])
START = [[*row, label] for row, label in zip(X, STUDY.y)]
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


class MortalServer(Server):
    """Drops its connections when it closes, as a process does when it ends."""

    def __init__(self, session, port):
        self.connections = []
        super().__init__(session, port)

    def process_request(self, request, client_address):
        self.connections.append(request)
        super().process_request(request, client_address)

    def server_close(self):
        super().server_close()
        for connection in self.connections:
            with contextlib.suppress(OSError):  # the browser has closed it already
                connection.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def serving(port=0):
    with MortalServer(Session(STUDY), port) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a tab. No tab may raise an error, or ask another address for anything."""
    visitors, requests = [], []
    with serving() as server:

        def visit(address=server.address, link="", **device):
            page = browser.new_page(**{"viewport": {"width": 1280, "height": 720}} | device)
            page.on("request", lambda request: requests.append(request.url))
            visitors.append(Visitor(page))
            page.goto(address + link)
            visitors[-1].waits()
            return visitors[-1]

        yield visit
        for visitor in visitors:
            visitor.page.close()
    assert [error for visitor in visitors for error in visitor.errors] == []
    assert all(url.startswith("http://127.0.0.1:") for url in requests)


def test_the_mouse_edits_and_each_step_can_be_undone(visit):
    user = visit()
    page = user.page
    user.sees("#primal .facts", "1.387")
    page.mouse.click(*user.at((7, 8)))
    assert user.points()[6] == [approx(7, abs=0.03), approx(8, abs=0.03), "pass"]
    user.drags((7, 8), (2.3, 5.7), "dual")
    user.sees("#headline", "Infeasible, proved")
    user.expect(page.locator('#dual [data-layer="witness"]')).to_be_visible()
    page.keyboard.down("Shift")
    page.mouse.click(*user.at((2.3, 5.7)))
    page.keyboard.up("Shift")
    user.sees("#headline", "Optimal, proved")
    page.mouse.click(*user.at((2.3, 5.7)), button="right")
    assert user.points() == START

    page.click("#undo")
    assert user.points()[6][2] == "fail"
    for _ in range(2):  # the relabelling, and then the whole drag
        page.keyboard.press("Control+z")
    assert user.points()[6] == [approx(7, abs=0.03), approx(8, abs=0.03), "pass"]
    page.click("#redo")
    user.sees("#headline", "Infeasible")
    edited = user.points()
    page.select_option("#preset", "XOR")
    assert len(user.points()) == 20
    page.click("#undo")
    assert user.points() == edited

    page.check('[value="delete"]')
    user.sees("#hint", "to delete it")
    page.mouse.click(*user.at((1, 5)))
    assert user.points() == edited[1:]


def test_two_tabs_have_two_boards_and_a_link_hands_one_over(visit):
    desk, phone = visit(), visit(**PHONE)
    size = desk.page.locator("#primal .drawing > svg").get_attribute("viewBox")
    desk.drags((4, 5), (3, 4.5))
    phone.page.select_option("#problem", "largest boxes")
    phone.sees("#primal .facts", "‖w‖₁")
    assert phone.points() == START and desk.points()[2][:2] == approx([3, 4.5], abs=0.03)
    desk.sees("#primal .facts", "‖w‖₂")
    assert desk.page.locator("#primal .drawing > svg").get_attribute("viewBox") == size
    assert visit().points() == START

    desk.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    desk.page.click("#link")
    desk.sees("#notice", "copied")
    link = desk.page.evaluate("navigator.clipboard.readText()")
    desk.expect(desk.page).to_have_url(link)
    assert visit(link).points() == desk.points()
    assert rs.playground(link).solution.data.X[2].tolist() == desk.points()[2][:2]
    cut = visit(link[:-20])
    cut.sees("#notice", "cut short")
    assert cut.points() == START


def test_a_finger_drags_adds_and_scrolls_on_a_phone(visit):
    user = visit(**PHONE)
    page, touch = user.page, user.page.context.new_cdp_session(user.page)

    def swipe(start, end):
        for share in (0, 0.25, 0.5, 0.75, 1):
            x, y = (a + share * (b - a) for a, b in zip(start, end))
            event = {"type": "touchMove" if share else "touchStart", "touchPoints": [{"x": x, "y": y}]}
            touch.send("Input.dispatchTouchEvent", event)
            user.waits()
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("#primal text").first.bounding_box()["height"] >= 12
    swipe(user.at((4, 5)), user.at((4, 9)))
    assert user.points()[2][:2] == approx([4, 9], abs=0.1) and page.evaluate("scrollY") == 0
    page.touchscreen.tap(*user.at((7, 4)))
    assert user.points()[6][:2] == approx([7, 4], abs=0.1)
    swipe(user.at((3, 3.7)), user.at((3, 10)))
    assert len(user.points()) == 7 and page.evaluate("scrollY") > 0


def test_the_keyboard_does_everything(visit):
    user = visit()
    page = user.page
    page.focus("#primal .picture")
    for key in ("n", "n", "n"):
        page.keyboard.press(key)
    user.sees("#spoken", "Class fail, at 4, 5. Point 2: y f(x) = 1, which is tight. Point 2: α = 0.3606")
    for key in ("Shift+ArrowLeft", "Shift+ArrowLeft", "r"):
        page.keyboard.press(key)
    x, y, label = user.points()[2]
    assert 3 < x < 3.7 and (y, label) == (5, "pass")
    for key in ("Delete", "a"):
        page.keyboard.press(key)
    assert user.points()[-1] == [approx(4, abs=0.05), approx(7, abs=0.05), "pass"]
    page.get_by_label("hours of point 0").fill("-20.125")
    page.keyboard.press("Enter")
    assert user.points()[0] == [-20.125, 5, "fail"]
    page.mouse.move(*user.at((-20.125, 5)))  # the axes have grown to hold it
    user.sees("#primal .note", "Point 0")


def test_pointing_lights_up_a_constraint_and_a_multiplier(visit):
    user = visit(link=replace(Board(problem="soft margin").with_data(STUDY), C=0.1).to_link())
    solution = rs.solve("soft_margin", STUDY, C=0.1)
    user.page.mouse.move(*user.at((4, 5), "dual"))
    user.sees("#primal .note", f"s = {1 + solution.decision_function([[4, 5]])[0]:.4g}")
    user.sees("#dual .note", "α = 0.1, so it pushes as hard as it may")
    for constraint, is_lit in (("#primal .per-row", True), ("#dual .per-row", True), ("#dual .shared", False)):
        element = user.page.locator(constraint).first
        assert element.locator("math").count() == 1
        assert (element.evaluate("(it) => getComputedStyle(it).backgroundColor") != "rgba(0, 0, 0, 0)") == is_lit


def test_sliders_stop_at_round_values_and_fields_take_any(visit):
    user = visit()
    page = user.page
    user.expect(page.get_by_label("C", exact=True)).to_be_hidden()
    page.select_option("#problem", "soft margin")
    field = page.get_by_label("C", exact=True)
    field.fill("0.97")
    field.press("Enter")
    user.sees("#primal .facts", f"objective {rs.solve('soft_margin', STUDY, C=0.97).objective:.5g}")
    user.waits()
    page.get_by_label("C, the price").press("ArrowRight")
    user.expect(field).to_have_value("1")
    field.fill("-3")
    field.press("Enter")
    user.sees("#notice", "C must be greater than 0")
    user.expect(field).to_have_value("1")


def test_files_go_out_and_come_in_and_labels_stay_text(visit, tmp_path):
    user, label = visit(), "<img src=x onerror=f()>"
    page = user.page
    (tmp_path / "in.csv").write_text(f"<b>mass;$ per $;kind\n1500,5;2000;{label}\n1700,25;2100;{label}\n900;2600;z\n")
    page.set_input_files("#file", tmp_path / "in.csv")
    user.sees("#primal .legend", label)
    assert user.points() == [[1500.5, 2000, label], [1700.25, 2100, label], [900, 2600, "z"]]
    user.sees("#primal .axes", "<b>mass$ per $")
    assert page.locator("img, b").count() == 0

    saved = {}
    for kind in ("csv", "svg", "png"):
        with page.expect_download() as download:
            page.click(f"#{kind}")
        saved[kind] = download.value.path().read_bytes()
    assert saved["csv"].decode().splitlines()[:2] == ["<b>mass,$ per $,label", f"1500.5,2000.0,{label}"]
    assert b'id="plane"' in saved["svg"] and Image.open(io.BytesIO(saved["png"])).width > 1000

    (tmp_path / "wide.csv").write_text("a,b,c,y\n1.5,2,3,0\n4,5.5,7,1\n")
    page.set_input_files("#file", tmp_path / "wide.csv")
    user.sees("#notice", "2 features")
    assert len(user.points()) == 3


def test_a_full_board_says_so(visit):
    user = visit(link=Board().with_preset("separable", MAX_POINTS).to_link())
    user.page.focus("#primal .picture")
    user.page.keyboard.press("a")
    user.sees("#notice", "The board is full")
    user.sees("#dual .note", f"of {MAX_POINTS} multipliers")
    user.expect(user.page.locator("#undo")).to_be_disabled()


def test_a_page_carries_on_after_a_restart(visit):
    with serving() as server:
        user = visit(server.address)
        place = user.at((7, 8))
    user.page.mouse.click(*place)
    user.sees("#notice", "has stopped")
    with serving(server.server_address[1]):
        user.expect(user.page.locator("#notice-text")).to_be_empty()
        assert len(user.points()) == 7


@pytest.mark.parametrize("size", [(1920, 1080), (1024, 768), (800, 600), (320, 568)], ids=str)
def test_both_pictures_fit_the_window(visit, size):
    user = visit(
        link=Board(problem="robust, boxes").with_data(STUDY).to_link(), viewport=dict(zip(("width", "height"), size))
    )
    assert user.page.evaluate("document.documentElement.scrollWidth") <= size[0]
    for side in ("primal", "dual"):
        box = user.page.locator(f"#{side} .drawing > svg").bounding_box()
        assert box["x"] + box["width"] <= size[0] and min(box["width"], box["height"]) > 250
    if size[0] >= 1024:
        user.expect(user.page.locator("#certificate")).to_be_in_viewport(ratio=1)
