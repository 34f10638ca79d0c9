"""The playground under matplotlib's own mouse events."""

import itertools

import numpy as np
import pytest
from matplotlib.backend_bases import MouseButton, MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg

import robustsep as rs
from robustsep.teaching.playground import new_playground, run_playground, state
from tests.support.drawn import dots, layers, line


class Canvas(FigureCanvasAgg):
    def draw_idle(self):
        """As in a window, where drawing waits until the events are dealt with."""


@pytest.fixture
def board():
    board = new_playground()
    Canvas(board.figure).draw()
    return board


def mouse(board, kind, point, ax=None, button=MouseButton.LEFT, **more):
    x, y = (ax or board.panels.primal).transData.transform(point)
    event = MouseEvent(f"{kind}_event", board.figure.canvas, x, y, button, **more)
    board.figure.canvas.callbacks.process(event.name, event)


def click(board, point, ax=None, **more):
    for kind in ("button_press", "button_release"):
        mouse(board, kind, point, ax, **more)


def pixels(board):
    board.figure.canvas.draw()
    return np.array(board.figure.canvas.buffer_rgba())


def test_add_relabel_and_delete(board):
    n = len(board.state.y)
    click(board, (3, -3))
    assert board.state.X[-1] == pytest.approx([3, -3], abs=0.02) and board.solution.data.y[n] == 1
    click(board, (3, -3), modifiers=["shift"])
    assert board.solution.data.y[n] == -1
    board.choose("A click will", "relabel")
    click(board, (3, -3), board.panels.dual)
    assert board.solution.data.y[n] == 1
    for _ in range(2):  # the second time, there is nothing there
        click(board, (3, -3), button=MouseButton.RIGHT)
    assert board.solution.data.n == n


def test_dragging_across_the_other_hull_shows_the_witness(board):
    home, target = board.state.X[1].copy(), board.state.X[board.state.y < 0].mean(axis=0)
    mouse(board, "button_press", home)
    mouse(board, "motion_notify", target)
    assert board.solution.status == "infeasible" and "infeasible, proved" in board.readout.verdict.get_text()
    assert line(board.panels.dual, "witness")[0] == pytest.approx(board.solution.witness.point)
    assert not layers(board.panels.primal, "plane")
    mouse(board, "motion_notify", (40, 40))
    assert board.solution.status == "optimal" and abs(board.state.X).max() < state.REACH
    mouse(board, "button_release", home)
    mouse(board, "motion_notify", target)
    assert board.solution.status == "optimal"


def test_sliders_act_only_where_they_apply(board):
    click(board, (1, 0.5), board.sliders["C"].ax)
    assert board.state.values["C"] == 1
    board.choose("Problem", "robust, boxes")
    click(board, (1, 0.5), board.sliders["C"].ax)
    click(board, (0.5, 0.5), board.sliders["rho"].ax)
    assert [board.solution.params[name] for name in ("C", "rho")] == pytest.approx([10, 0.5], rel=0.06)
    board.choose("Kernel", "cubic")
    assert (board.solution.formulation, board.solution.params["degree"]) == ("kernel_svm", 3)
    click(board, (0, 0), board.panels.dual)  # feature space takes no points
    assert len(board.state.y) == state.PRESET_POINTS


def test_every_preset_under_every_problem_is_certified(board):
    for preset, problem in itertools.product(state.PRESETS, state.PROBLEMS):
        board.choose("Points", preset)
        board.choose("Problem", problem)
        assert board.solution.certificate.ok, (preset, problem)
        assert np.array_equal(dots(board.panels.primal, "class 1"), board.state.X[board.state.y > 0])
        assert len(layers(board.panels.dual, "hulls")) == 1


@pytest.mark.parametrize("problem", state.PROBLEMS)
def test_from_an_empty_board(board, problem):
    board.choose("Points", "empty")
    board.choose("Problem", problem)
    click(board, (1, 1))
    assert board.solution is None and "both classes" in board.readout.cells[0].get_text()
    board.choose("A click will", "add −1")
    click(board, (-1, -1))
    assert board.solution.predict([[1, 1], [-1, -1]]).tolist() == [1, -1]
    board.state.move(1, board.state.X[0])
    board.changed()
    assert board.solution.certificate.ok and layers(board.panels.dual, "witness")


def test_a_quick_redraw_equals_a_full_one(board):
    before = pixels(board)
    mouse(board, "button_press", board.state.X[1])
    for target in ((2, 3), (-1.2, -1.2), (2, 2)):
        mouse(board, "motion_notify", target)
        quick = pixels(board)
        board.figure.forget()
        assert np.array_equal(quick, pixels(board)) and not np.array_equal(quick, before)


def test_the_board_takes_ones_own_points():
    X, y = np.array([[0.0, 0], [3, 2], [1, 3]]), ["fail", "pass", "pass"]
    data = rs.Dataset(X, y)
    board = new_playground(data)
    board.state.move(0, np.ones(2))
    board.choose("Points", "XOR")
    board.choose("Points", "your data")
    assert board.solution.data.X.tolist() == data.X.tolist() == [[0, 0], [3, 2], [1, 3]]
    for scale in (1e-6, 1e6):  # these are scaled to the board, which keeps the plane's direction
        fitted = new_playground(rs.Dataset((X + 50) * scale, y)).solution
        assert abs(fitted.data.X).max() == pytest.approx(state.FILL)
        assert fitted.w * fitted.radius == pytest.approx(board.solution.w * board.solution.radius)
    with pytest.raises(rs.InputError, match="2 features"):
        new_playground(rs.Dataset(X[:, :1], y))


def test_bad_requests(monkeypatch):
    with pytest.raises(rs.InputError, match="XOR"):
        new_playground("xor")
    with pytest.raises(rs.InputError, match="port"):
        run_playground(browser=True, port=70000)
    monkeypatch.setattr("matplotlib.pyplot.get_backend", lambda: "agg")
    with pytest.raises(rs.InputError, match="--browser"):
        run_playground()
