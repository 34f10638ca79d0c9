"""The playground's Python side: boards, views, files and the server."""

import base64
import gzip
import http.client
import itertools
import json
import re
import threading
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import robustsep as rs
from robustsep.teaching.playground import server as serving
from robustsep.teaching.playground.board import PRESETS, Board
from robustsep.teaching.playground.problems import KERNELS, PROBLEMS, statement
from robustsep.teaching.playground.session import Session

X = np.array([[1, 5], [2, 7], [4, 5], [6, 7], [7, 5.5], [6, 9]])
LABELS = ["fail"] * 3 + ["pass"] * 3


def ask(board, action="view", session=None, **more):
    """One request, through JSON that a browser would accept."""
    request = {"action": action, "board": board.to_json(), "width": 500, "height": 400} | more
    return json.loads(json.dumps((session or Session()).answer(json.loads(json.dumps(request))), allow_nan=False))


def drawn(view, side, layer):
    """The corners of a layer's paths, in the data's units."""
    groups = ElementTree.fromstring(view["panels"][side]["svg"]).findall(f".//g[@data-layer='{layer}']//path")
    pixels = np.array(re.findall(r"[M ](-?[\d.]+),(-?[\d.]+)", " ".join(path.get("d") for path in groups)), float)
    (left, top), (right, bottom) = view["area"]
    return view["frame"][0] + (pixels - [left, bottom]) / [right - left, top - bottom] * np.ptp(view["frame"], axis=0)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_every_preset_is_certified_and_drawn(problem):
    for preset in PRESETS:
        view = ask(Board(problem=problem).with_preset(preset))
        assert view["verdict"]["headline"] in ("Optimal, proved", "Infeasible, proved"), preset
        assert len(drawn(view, "dual", "hulls")) and len(view["rows"]) == 20
        assert not re.search("nan|inf,", view["panels"]["primal"]["svg"] + view["panels"]["dual"]["svg"])


@pytest.mark.parametrize("problem", PROBLEMS)
def test_from_an_empty_board(problem):
    for points, state in (([], "waiting"), ([[1, 1, 1]], "waiting"), ([[1, 1, 1], [-1, -1, 0]], "optimal")):
        assert ask(Board(points, problem=problem))["verdict"]["state"] == state
    twins = ask(Board([[1, 1, 1], [1, 1, 0]], problem=problem))
    assert "proved" in twins["verdict"]["headline"] and "share a point" in twins["panels"]["dual"]["facts"]


def test_the_page_draws_what_was_solved():
    board = Board(problem="hard margin").with_data(rs.Dataset(X, LABELS))
    view, solution = ask(board), rs.solve("hard_margin", rs.Dataset(X, LABELS))
    assert solution.decision_function(drawn(view, "primal", "plane")) == pytest.approx([0, 0], abs=0.01)
    assert solution.decision_function(drawn(view, "primal", "margin")) == pytest.approx([-1, -1, 1, 1], abs=0.01)
    assert np.linalg.norm(np.diff(drawn(view, "dual", "pair")[:2], axis=0)) == pytest.approx(2 * solution.radius, 0.01)
    units_per_pixel = np.ptp(view["frame"], axis=0) / np.ptp(view["area"], axis=0)
    assert units_per_pixel[0] == pytest.approx(units_per_pixel[1])


@pytest.mark.parametrize("problem", ["soft margin", "robust, spheres", "robust, boxes"])
def test_the_table_adds_up_to_the_objective(problem):
    board, session = Board(problem=problem, C=2).with_preset("overlapping"), Session()
    cells = np.array([[cell.replace("−", "-") for cell in row["cells"]] for row in ask(board, session=session)["rows"]])
    solution = session.solution_of(board)
    _, slacks, alpha = cells.astype(float).T
    assert solution.w @ solution.w / 2 + 2 * slacks.sum() == pytest.approx(solution.objective, rel=1e-3)
    assert alpha == pytest.approx(solution.alpha, rel=1e-3)


def test_formulas_are_the_formulations_own_without_the_row_weights():
    assert statement("soft margin", "primal").text == "min  ½‖w‖₂² + C Σ sᵢ   s.t.   yᵢ(wᵀxᵢ + b) ≥ 1 − sᵢ,   s ≥ 0"
    assert statement("slack LP", "dual").constraints[-1].text == "0 ≤ α ≤ 1"
    for problem, side in itertools.product(PROBLEMS, ("primal", "dual")):
        assert not re.search(r"\bc", statement(problem, side).text)
    for kernel in KERNELS:
        assert "<math" in ask(Board(problem="kernel SVM", kernel=kernel).with_preset("XOR"))["kernel"]


@pytest.mark.parametrize("scale", [1, 1e-6, 1e6, [1e4, 1e-2]], ids=str)
def test_own_data_keeps_its_units_and_labels(scale):
    data = rs.Dataset((X + 50) * scale, LABELS, feature_names=["hours", "sleep"])
    solution = rs.playground(data).solution
    assert np.array_equal(solution.data.X, data.X) and solution.feature_names == ("hours", "sleep")
    assert solution.predict(data).tolist() == LABELS
    for problem in ("largest spheres", "robust, boxes"):
        view = ask(Board(problem=problem).with_data(data))
        assert view["verdict"]["state"] == "optimal"
        assert ((view["frame"][0] < data.X) & (view["frame"][1] > data.X)).all()
    assert max(view["sliders"]["rho"]) < 2 * np.ptp(data.X, axis=0).min()


@pytest.mark.parametrize("labels", [[False, True], [0.5, 2.0], np.array(["2020", "2021"], "datetime64[Y]")], ids=str)
def test_any_labels_come_back_from_the_page(labels):
    data = rs.Dataset(X, np.repeat(labels, 3))
    session = Session(data)
    ask(replace(session.first, points=session.first.points[1:]), session=session)
    solution = session.solution_of(session.latest)
    assert solution.data.n == 5 and np.array_equal(solution.predict(X), data.y)


def test_fitting_the_axes_changes_nothing_else():
    board = Board([[0, 0, 0], [900, 400, 1]], rho=0.7)
    fitted = ask(board, "fit")["board"]
    assert fitted["frame"][1][0] > 900 and fitted | {"frame": board.frame} == board.to_json()


def test_hulls_that_overlap_are_not_said_to_touch():
    facts = ask(Board(problem="robust, boxes", rho=1.5).with_preset("overlapping"))["panels"]["dual"]["facts"]
    assert facts == "the reduced hulls share a point"


def test_links_and_csv_keep_every_digit():
    rng = np.random.default_rng(0)
    data = rs.Dataset(rng.normal(size=(30, 2)), rng.choice(["naïve, a", "b"], 30), feature_names=["µ", "label"])
    board = Board(problem="soft margin", C=0.97).with_data(data)
    assert Board.from_link("http://127.0.0.1:8642/" + board.to_link()) == board
    again = ask(Board(), "open", content=ask(board, "save", kind="csv")["content"])["board"]
    assert (again["points"], again["labels"], again["features"]) == (board.points, board.labels, board.features)
    formula = ask(Board().with_data(rs.Dataset(X, ["=1+1"] * 3 + ["b"] * 3)), "save", kind="csv")
    assert b",'=1+1" in base64.b64decode(formula["content"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"points": [[0, 0, 1]] * 501}, "full"),
        ({"points": [[0, float("nan"), 1]]}, "3 numbers"),
        ({"points": [[0, "1", 1]]}, "3 numbers"),
        ({"points": [[0, 1, 2]]}, "side"),
        ({"problem": "soft"}, "soft margin"),
        ({"kernel": []}, "Unknown kernel"),
        ({"C": 0}, "greater than 0"),
        ({"labels": ["b", "a"]}, "in order"),
        ({"names": ["a" * 999, "b"]}, "200 characters"),
        ({"frame": [[0, 0], [0, 1]]}, "far enough apart"),
        ({"solver": "SCS"}, "Unknown part"),
    ],
)
def test_a_bad_board_is_refused_with_its_cause(changes, message):
    request = {"action": "view", "board": Board().to_json() | changes, "width": 500, "height": 400}
    assert message in Session().answer(request)["error"]


def test_other_bad_requests():
    assert "at most 8000" in ask(Board(), width=1e6)["error"]
    assert "Unknown action" in ask(Board(), "run")["error"] and "action" in Session().answer([])["error"]
    assert "Unknown kind" in ask(Board(), "save", kind="pdf")["error"]
    for content in (b"1,2,a\n" * 40_000, gzip.compress(b"1,2,a\n3,4,b\n")):
        assert "CSV text of up to" in ask(Board(), "open", content=base64.b64encode(content).decode())["error"]
    with pytest.raises(rs.InputError, match="XOR"):
        rs.playground("xor")
    with pytest.raises(rs.InputError, match="2 features"):
        rs.playground(rs.Dataset(X[:, :1], LABELS))
    with pytest.raises(rs.InputError, match="port"):
        rs.playground().serve(70000)


def test_the_server_answers_its_own_page_only():
    with serving.Server(Session(), 0) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        address, port = server.server_address

        def status(method, path, body=None, **headers):
            connection = http.client.HTTPConnection(address, port)
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, path, body, {"Content-Type": "application/json"} | named)
            code = connection.getresponse().status
            connection.close()
            return code

        start = '{"action": "start"}'
        assert address == "127.0.0.1"
        assert status("GET", "/") == status("POST", "/ask", start, Origin=f"http://127.0.0.1:{port}") == 200
        assert status("GET", "/", Host="other.invalid") == 403
        assert status("POST", "/ask", start, Origin="http://other.invalid") == 403
        assert status("POST", "/ask", start, Content_Type="text/plain") == 403
        assert status("GET", "/../server.py") == 404
        assert status("POST", "/ask", Content_Length=str(serving.MAX_REQUEST_BYTES + 1)) == 413
        assert status("POST", "/ask", "{") == 400
        server.shutdown()


def test_the_address_is_the_same_each_time_unless_it_is_taken(monkeypatch):
    with serving.listen(Session(), 0) as first:
        port = first.server_address[1]
        monkeypatch.setattr(serving, "USUAL_PORT", port)
        with serving.listen(Session(), None) as second:
            assert second.address != first.address
        with pytest.raises(rs.InputError, match="Cannot listen"):
            serving.listen(Session(), port)
    with serving.listen(Session(), None) as again:
        assert again.address == first.address
