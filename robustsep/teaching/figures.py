"""The lectures' figures. Each fills the Axes it is given, and its docstring is its line in the list."""

import numpy as np
from matplotlib.axes import Axes

from robustsep import plots
from robustsep.api.robustness import robustness
from robustsep.api.selection.cross_validation import cross_validate
from robustsep.api.selection.paths import path
from robustsep.api.solution import Solution
from robustsep.api.solving import solve
from robustsep.data.dataset import Dataset
from robustsep.data.teaching_sets import generate
from robustsep.files.data.loading import load
from robustsep.plots.style import TEXT, colour

NEGATIVES = [(-0.7, -0.05), (-0.95, -1.9), (-2.1, 1.0), (-2.2, -0.6), (-2.6, -2.1), (-3.4, 0.3), (1.6, 0.2)]
POSITIVES = [(0.45, 0.65), (0.95, -0.7), (1.2, 2.3), (2.0, 1.0), (2.7, -0.6), (3.0, 2.0), (-1.5, -1.3)]


def blackboard(strays: bool = False) -> Dataset:
    """Points that are few enough to follow. The last of each class strays into the other's hull."""
    n = len(POSITIVES) - (not strays)
    return Dataset(NEGATIVES[:n] + POSITIVES[:n], [-1] * n + [1] * n)


def points(name: str, n: int = 24, seed: int = 0) -> Dataset:
    return Dataset(*generate(name, n, seed))


def standardised(data: Dataset) -> Dataset:
    spread = data.X.std(axis=0)
    X = (data.X - data.X.mean(axis=0)) / np.where(spread > 0, spread, 1)
    return Dataset(X, data.y, feature_names=data.feature_names)


def largest(name: str) -> Solution:
    """The largest spheres or boxes."""
    return solve(name, blackboard())


def _beside(left: Axes, right: Axes, primal: Solution, dual: Solution) -> None:
    """A primal and its dual, solved separately and drawn in one frame."""
    plots.plot_solution(primal, left)
    plots.plot_solution(dual, right, limits=(left.get_xlim(), left.get_ylim()))
    for ax, side in ((left, "Primal: "), (right, "Dual: ")):
        ax.title.set_text(side + ax.get_title())


def duality(left: Axes, right: Axes) -> None:
    """the largest spheres beside the closest points of the hulls: the radius is half the distance"""
    _beside(left, right, largest("sphere"), solve("convex_hull", blackboard()))


def box_duality(left: Axes, right: Axes) -> None:
    """the largest boxes beside the hulls' distance in the max-norm"""
    _beside(left, right, largest("box"), solve("convex_hull", blackboard(), norm=np.inf))


def bisector(left: Axes, right: Axes) -> None:
    """the plane is the closest pair's perpendicular bisector in the 2-norm, but not in the max-norm"""
    data = Dataset([(0, 0), (-2, 1.5), (-1.5, -2), (2, 1.5), (2.4, -3), (4, 0.5)], [-1, -1, -1, 1, 1, 1])
    limits = ((-3, 5), (-3.7, 3))
    plots.plot_solution(solve("convex_hull", data), left, limits=limits, title="2-norm: the plane is the bisector")
    boxes = solve("convex_hull", data, norm=np.inf)
    plots.plot_solution(boxes, right, limits=limits, title="max-norm: the bisector does not separate")
    assert boxes.points is not None
    middle, normal = np.mean(boxes.points, axis=0), boxes.points[0] - boxes.points[1]
    along = np.array([normal[1], -normal[0]])
    right.axline(tuple(middle), tuple(middle + along), color=colour(3), linestyle="-.", linewidth=2.2, gid="bisector")
    right.annotate("bisector", middle - 0.85 * along, (-56, -8), textcoords="offset points", fontsize=TEXT)
    for point in data.X[data.y * ((data.X - middle) @ normal) < 0]:
        right.annotate("misclassified", point, (-40, -18), textcoords="offset points", fontsize=TEXT)


def margin(ax: Axes) -> None:
    """the plane with the widest band, and the support vectors that hold it"""
    plots.plot_solution(solve("hard_margin", blackboard()), ax)


def witness(left: Axes, right: Axes) -> None:
    """a point in both hulls, which proves that no plane separates them"""
    plots.plot_solution(solve("hard_margin", points("xor")), left)
    plots.plot_solution(solve("hard_margin", points("touching")), right)


def slacks(ax: Axes) -> None:
    """the least total slack, where no plane separates"""
    plots.plot_solution(solve("slack_lp", blackboard(strays=True)), ax)


def soft_margin(left: Axes, right: Axes) -> None:
    """a large C lets one outlier steer the plane, and a small C pays it a slack"""
    for ax, C in ((left, 100), (right, 0.5)):
        plots.plot_solution(solve("soft_margin", points("outlier"), C=C), ax)


def reduced_hulls(left: Axes, right: Axes) -> None:
    """the soft margin beside its dual, the closest points of two shrunken hulls"""
    solution = solve("soft_margin", blackboard(strays=True), C=0.1)
    plots.plot_solution(solution, left)
    plots.plot_hulls(solution, right, limits=(left.get_xlim(), left.get_ylim()))


def error_bars(left: Axes, right: Axes) -> None:
    """the robust soft margin keeps each row's whole box or ellipse out of the band, or pays"""
    data = blackboard()
    sizes = np.random.default_rng(0).uniform(0.6, 1.2, (data.n, 1))
    for ax, kind, rho in ((left, "box", [0.15, 0.6]), (right, "ellipsoid", [0.8, 0.2])):
        plots.plot_solution(solve("robust_soft_margin", data, uncertainty=kind, rho=sizes * rho), ax)


def gap(left: Axes, right: Axes) -> None:
    """the primal and the dual bound closing on the optimum, for the breast-cancer data"""
    solution = solve("soft_margin", load("breast_cancer"))
    plots.plot_bounds(solution, left, by_step=True)
    plots.plot_bounds(solution, right, gap=True, by_step=True)


def losses(left: Axes, right: Axes) -> None:
    """the losses for classification against the 0-1 loss, and those for regression"""
    plots.plot_losses(ax=left)
    plots.plot_losses(("squared", "epsilon_insensitive", "squared_epsilon_insensitive"), right)


def norm_balls(ax: Axes) -> None:
    """the unit balls of the 1-norm, the 2-norm and the max-norm"""
    plots.plot_norm_balls(ax=ax)


def weights(left: Axes, right: Axes) -> None:
    """the L2 penalty shrinks every weight, and the L1 penalty removes most"""
    data = standardised(load("breast_cancer"))
    for ax, penalty in ((left, "l2"), (right, "l1")):
        plots.plot_weights(solve("erm", data, penalty=penalty, C=0.03), ax, most=14)


def paths(left: Axes, right: Axes) -> None:
    """features entering an L1 model as C grows, and the C that cross-validation picks"""
    data, C = standardised(load("breast_cancer")), np.geomspace(0.003, 3, 19)
    plots.plot_path(path("erm", data, loss="logistic", penalty="l1", C=C), left, most=4)
    plots.plot_cross_validation(cross_validate("erm", data, loss="logistic", penalty="l1", C=C[2::2]), right)


def guaranteed_accuracy(ax: Axes) -> None:
    """the accuracy that survives errors of each size, on held-out breast-cancer rows"""
    data = standardised(load("breast_cancer"))
    train, test = data.take(np.arange(0, data.n, 2)), data.take(np.arange(1, data.n, 2))
    models = {"plain": solve("soft_margin", train), "robust": solve("robust_soft_margin", train, rho=0.2)}
    reports = {name: robustness(model, test, rho=0.2) for name, model in models.items()}
    plots.plot_guaranteed_accuracy(reports, ax, up_to=5)


def kernels(left: Axes, right: Axes) -> None:
    """a Gaussian kernel's curved boundary, which in feature space is a plane between two hulls"""
    solution = solve("kernel_svm", points("moons", 60), C=10, gamma=1)
    plots.plot_solution(solution, left)
    plots.plot_hulls(solution, right)


def one_class(ax: Axes) -> None:
    """a region that holds most of the rows, found without labels"""
    plots.plot_solution(solve("one_class", points("blobs", 120), nu=0.1, gamma=0.2), ax)


def multiclass(left: Axes, right: Axes) -> None:
    """three classes in the plane, and the four features of the irises projected"""
    plots.plot_solution(solve("multiclass", points("blobs", 75)), left)
    plots.plot_solution(solve("multiclass", load("iris"), loss="multinomial"), right)


def nuclear_norm(ax: Axes) -> None:
    """the nuclear norm gives the ten digits a weight matrix of low rank"""
    data = standardised(load("digits").take(np.arange(300)))
    models = {
        label: solve("multiclass", data, loss="multinomial", penalty=penalty, C=0.006)
        for label, penalty in (("L2", "l2"), ("nuclear", "nuclear"))
    }
    plots.plot_singular_values(models, ax)


def regression(left: Axes, right: Axes) -> None:
    """support vector regression: only rows on or outside the tube count"""
    plots.plot_solution(solve("svr", points("line", 40), epsilon=0.5), left)
    plots.plot_solution(solve("kernel_svr", points("wave", 60), C=10, gamma=1, epsilon=0.2), right)


def projection(left: Axes, right: Axes) -> None:
    """four features seen along w: spheres stay round, and distances from the plane stay true"""
    data = load("iris").select("setosa", "versicolor")
    _beside(left, right, solve("sphere", data), solve("convex_hull", data))


IN_ORDER = (
    *(margin, witness, slacks, soft_margin, duality, box_duality, bisector, reduced_hulls, gap, projection),
    *(error_bars, guaranteed_accuracy, losses, norm_balls, weights, paths, multiclass, nuclear_norm, regression),
    *(kernels, one_class),
)
