"""Many classes in parts, and class weights: solving, choosing, saving, checking, exporting and auditing."""

import copy
import pickle
import time
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.svm import SVC

import robustsep as rs
from robustsep.api.predicting import predictions_of
from robustsep.checker.kernel.sums import PointWithSums, Sums, starting_sums
from robustsep.checker.kernel.table import KernelTable
from robustsep.estimators import KernelClassifier, LinearClassifier, LinearRegressor
from robustsep.modelling.kernels import Gram, Kernel
from robustsep.results.schemes import combined

NAMES = np.array(["ash", "birch", "cedar", "elm"])


def blobs(n=90, p=3, spread=1.5, seed=0):
    random = np.random.default_rng(seed)
    codes = random.choice(4, n, p=[0.4, 0.3, 0.2, 0.1])
    return random.normal(size=(n, p)) + spread * random.normal(size=(4, p))[codes], NAMES[codes]


X, Y = blobs()
NEW = blobs(200, seed=1)[0]
DATA = rs.Dataset(X, Y)
BARS = np.random.default_rng(2).uniform(0, 0.2, X.shape)
WEIGHTS = {"ash": 0.5, "elm": 4}
CASES = {
    "soft margin": ("soft_margin", {}),
    "votes": ("soft_margin", {"multi_class": "ovo", "class_weight": WEIGHTS}),
    "logistic": ("erm", {"loss": "logistic", "penalty": "l1", "class_weight": "balanced"}),
    "bars": ("robust_soft_margin", {"rho": BARS, "multi_class": "ovo"}),
    "rbf": ("kernel_svm", {"class_weight": "balanced"}),
    "rbf against the rest": ("kernel_svm", {"multi_class": "ovr"}),
    "linear kernel": ("kernel_svm", {"kernel": "linear"}),
    "a class left out": ("kernel_svm", {"class_weight": {"birch": 0}}),
    "two classes left": ("kernel_svm", {"class_weight": {"birch": 0, "ash": 0, "elm": 2}}),
    "joint": ("erm", {"loss": "logistic", "multi_class": "joint", "class_weight": "balanced"}),
}


@pytest.mark.parametrize("class_weight", [None, "balanced", WEIGHTS])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_one_against_one_is_libsvms(kernel, class_weight):
    ours = rs.solve("kernel_svm", DATA, kernel=kernel, C=2, class_weight=class_weight)
    theirs = SVC(kernel=kernel, C=2, class_weight=class_weight, tol=1e-9, decision_function_shape="ovo").fit(X, Y)
    assert ours.status == "optimal" and len(ours.parts) == 6 and ours.certificate.proved
    np.testing.assert_allclose(ours.part_scores(NEW), theirs.decision_function(NEW), atol=2e-3, rtol=1e-3)
    assert (ours.predict(NEW) == theirs.predict(NEW)).all()
    assert sorted(ours.model.support) == ours.support.tolist()
    assert len(ours.model.vectors) == len(ours.support)


@pytest.mark.parametrize("classes", [NAMES, NAMES[:2]])
def test_the_estimator_has_svcs_pairwise_scores(classes):
    data = DATA.select(*classes)
    ours = KernelClassifier(decision_function_shape="ovo").fit(data.X, data.y)
    theirs = SVC(decision_function_shape="ovo", tol=1e-9).fit(data.X, data.y)
    np.testing.assert_allclose(ours.decision_function(NEW), theirs.decision_function(NEW), atol=1e-5)
    assert (ours.predict(NEW) == theirs.predict(NEW)).all()
    with pytest.raises(rs.InputError, match="multi_class"):
        ours.set_params(multi_class="ovr").fit(data.X, data.y)


@pytest.mark.parametrize("name", ["soft_margin", "kernel_svm"])
def test_both_sides_of_a_problem_with_class_weights_agree(name):
    two = DATA.select("ash", "elm")
    assert rs.verify(two, name, class_weight=WEIGHTS).ok
    optimum = rs.solve(name, two, class_weight=WEIGHTS).objective
    assert rs.build(name, two, side="dual", class_weight=WEIGHTS).solve() == pytest.approx(optimum, rel=1e-4)


def test_one_against_the_rest_is_scikit_learns():
    ours = rs.solve("erm", DATA, loss="logistic")
    theirs = OneVsRestClassifier(LogisticRegression(tol=1e-12, max_iter=1000)).fit(X, Y)
    np.testing.assert_allclose(ours.decision_function(NEW), theirs.decision_function(NEW), atol=1e-5)
    probabilities = predictions_of(ours, rs.Dataset(NEW)).probabilities
    np.testing.assert_allclose(probabilities, theirs.predict_proba(NEW), atol=1e-6)


def test_votes_have_no_probabilities_and_no_radius():
    three = DATA.select("ash", "birch", "cedar")  # as many pairs as classes
    ours = rs.solve("erm", three, loss="logistic", multi_class="ovo")
    theirs = OneVsOneClassifier(LogisticRegression(tol=1e-12)).fit(three.X, three.y)
    np.testing.assert_allclose(ours.w, [-one.coef_[0] for one in theirs.estimators_], atol=1e-5)
    assert predictions_of(ours, three).probabilities is None
    with pytest.raises(rs.InputError, match="votes"):
        rs.robustness(ours, three)


@pytest.mark.parametrize("name", ["soft_margin", "kernel_svm"])
def test_each_part_is_the_two_class_problem_and_the_bounds_are_for_their_sum(name):
    whole = rs.solve(name, DATA, multi_class="ovo")
    assert whole.parts.names[1] == "ash against cedar" and not whole.parts[0].parts
    rows = np.flatnonzero(np.isin(Y, ["ash", "cedar"]))
    pair = rs.Dataset(X[rows], Y[rows] == "ash")
    part = whole.parts["ash against cedar"]
    alone = rs.solve(name, pair, **part.params)
    np.testing.assert_allclose(part.decision_function(NEW), alone.decision_function(NEW), atol=1e-7)
    np.testing.assert_allclose(part.decision_function(NEW), whole.part_scores(NEW)[:, 1], atol=1e-12)
    np.testing.assert_allclose(whole.alpha[rows, np.where(pair.y, 2, 0)], alone.alpha, atol=1e-6)
    assert rs.check(part, pair).ok
    assert whole.certificate.lower <= sum(part.objective for part in whole.parts) <= whole.certificate.upper


@pytest.mark.parametrize("name", ["soft_margin", "slack_lp", "reduced_hull", "multiclass"])
def test_a_class_weight_is_a_weight_on_the_rows(name):
    two = DATA.select("ash", "elm")
    by_class = rs.solve(name, two, class_weight=WEIGHTS)
    by_row = rs.solve(name, two.with_weights(np.where(two.y == "ash", 0.5, 4)))
    assert by_class.objective == by_row.objective and by_class.params["class_weight"] == WEIGHTS
    assert rs.certify(name, two, w=by_class.w, b=by_class.b, class_weight=WEIGHTS).ok


@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
@pytest.mark.parametrize("case", CASES)
def test_a_saved_solution_predicts_checks_and_audits(case, layout, tmp_path):
    name, params = CASES[case]
    data = rs.Dataset(layout(X), Y, np.arange(len(Y)) % 4)
    solution = rs.solve(name, data, **params)
    solution.save(tmp_path / "m")
    back = rs.load_solution(tmp_path / "m")
    assert repr(back).splitlines()[2:] == repr(solution).splitlines()[2:]
    assert (back.decision_function(NEW) == solution.decision_function(NEW)).all()
    assert [part.history for part in back.parts] == [part.history for part in solution.parts]
    bars = {name: value for name, value in params.items() if name == "rho"}
    found = rs.check(tmp_path / "m", data, **bars)
    assert found.ok and found.status == "optimal", found
    audit = rs.audit(back, data, **bars)
    assert audit.ok and audit.changed == 0
    assert audit.objective == pytest.approx(solution.objective, rel=1e-6)


def test_a_file_holds_no_error_bars_by_row(tmp_path):
    rs.solve("robust_soft_margin", DATA, rho=BARS).save(tmp_path / "m")
    back = rs.load_solution(tmp_path / "m")
    assert not any(isinstance(one.params["rho"], np.ndarray) for one in [back, *back.parts])


def test_a_precomputed_kernel_gives_the_same_parts(tmp_path):
    K, new = X @ X.T + 1, NEW @ X.T + 1
    ours = rs.solve("kernel_svm", rs.Dataset(K, Y), kernel="precomputed")
    np.testing.assert_allclose(
        ours.part_scores(new), rs.solve("soft_margin", DATA, multi_class="ovo").part_scores(NEW), atol=1e-4
    )
    rows = np.isin(Y, ["ash", "birch"])
    np.testing.assert_allclose(ours.parts[0].decision_function(new[:, rows]), ours.part_scores(new)[:, 0], atol=1e-10)
    ours.save(tmp_path / "m")
    assert rs.check(tmp_path / "m", rs.Dataset(K, Y)).ok


def spoilt(solution):
    model, certificate = solution.model, solution.certificate
    yield replace(solution, model=replace(model, b=model.b + np.eye(len(model.b))[-1]))
    yield replace(solution, classes=solution.classes[::-1])
    yield replace(solution, alpha=2 * solution.alpha)
    yield replace(solution, params=solution.params | {"C": 2})
    yield replace(solution, params=solution.params | {"class_weight": WEIGHTS})
    yield replace(solution, certificate=replace(certificate, lower=0.0, upper=certificate.upper / 2))
    names = list(certificate.parts)[::-1]
    yield replace(solution, certificate=replace(certificate, parts=dict(zip(names, certificate.parts.values()))))
    if hasattr(model, "vectors"):
        yield replace(solution, model=replace(model, vectors=model.vectors[::-1]))
        yield replace(solution, model=replace(model, coefficients=1.01 * model.coefficients))
        yield replace(solution, model=replace(model, kernel=replace(model.kernel, gamma=1.0)))


@pytest.mark.parametrize("name", ["soft_margin", "kernel_svm"])
def test_check_rejects_any_edit(name):
    solution = rs.solve(name, DATA)
    assert rs.check(solution, DATA, exact=True).ok
    assert not rs.check(solution, DATA.with_target(Y[::-1])).ok
    assert [rs.check(edited, DATA).ok for edited in spoilt(solution)].count(True) == 0


@pytest.mark.parametrize("case", ["soft margin", "votes", "logistic", "rbf", "linear kernel"])
def test_an_exported_model_predicts_the_same(case, tmp_path):
    name, params = CASES[case]
    solution = rs.solve(name, DATA, **params)
    export = rs.export_model(solution, tmp_path / "m", warn=False)
    assert export.format == ("libsvm" if solution.scheme == "ovo" else "liblinear")
    expected = [export.labels[label] for label in solution.predict(NEW)]
    assert rs.import_model(tmp_path / "m").predict(NEW).tolist() == expected


def test_libsvm_itself_predicts_as_the_exported_solution(tmp_path):
    svmutil = pytest.importorskip("libsvm.svmutil")
    solution = rs.solve("kernel_svm", rs.Dataset(X, np.searchsorted(NAMES, Y)), class_weight={3: 4})
    rs.export_model(solution, tmp_path / "m")
    labels, _, scores = svmutil.svm_predict([], NEW, svmutil.svm_load_model(str(tmp_path / "m")), "-q")
    assert (solution.predict(NEW) == labels).all()
    np.testing.assert_allclose(solution.part_scores(NEW), scores, atol=1e-6)


def test_the_whole_is_optimal_only_if_every_part_is(tmp_path):
    iris = rs.load("iris")
    for name, params, status, statuses in [
        ("erm", {"loss": "logistic", "penalty": None}, "no_minimizer", ["no_minimizer", "optimal", "optimal"]),
        ("kernel_svm", {"kernel": "linear", "C": np.inf}, "infeasible", ["optimal", "optimal", "infeasible"]),
    ]:
        solution = rs.solve(name, iris, **params)
        assert solution.status == status and [part.status for part in solution.parts] == statuses
        assert solution.parts[1].predict(iris.X).shape == (150,)
        with pytest.raises(rs.NoModelError, match="against"):
            solution.predict(iris.X)
        solution.save(tmp_path / "m")
        assert rs.check(tmp_path / "m", iris).status == status


def test_a_small_part_cannot_hide_its_gap_in_the_sum():
    good = rs.solve("soft_margin", DATA.select("ash", "elm")).certificate
    whole = combined({"large": good, "small": replace(good, lower=0.0, upper=1e-12, objective=1e-12)})
    assert whole.gap < whole.tol and whole.status == "inaccurate"


def test_labels_cannot_give_two_parts_one_name():
    labels = np.array(["a", "a against b", "b against c", "c"])[np.searchsorted(NAMES, Y)]
    assert len(rs.solve("kernel_svm", rs.Dataset(X, labels)).certificate.parts) == 6


def test_the_time_limit_is_for_the_whole_and_is_shared_out(monkeypatch):
    from robustsep.api import solving

    now, limits, real = [0.0], [], solving.solve_posed

    def slow_first_part(problem, solver, run, exact):
        """On a clock of its own, the part of "ash" needs 8 seconds and each other part 1."""
        limits.append(run.seconds_left)
        needed = 8 if (problem.data.y > 0).sum() == (Y == "ash").sum() else 1
        solution = real(problem, solver, run, exact)
        if needed > run.seconds_left:
            solution = replace(solution, certificate=replace(solution.certificate, lower=0.0))
        now[0] += min(needed, run.seconds_left)
        return solution

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(solving, "solve_posed", slow_first_part)
    assert rs.solve("soft_margin", DATA, time_limit=20).status == "optimal"
    assert limits == [5, 5, 7, 13, 12]
    now[0] = 0.0
    with pytest.warns(rs.AccuracyWarning, match="ash against the rest"):
        late = rs.solve("soft_margin", DATA, time_limit=8)
    assert now[0] == 8 and [part.certificate.ok for part in late.parts] == [False, True, True, True]


@pytest.mark.parametrize("name", ["soft_margin", "kernel_svm"])
def test_with_no_time_at_all_the_bounds_still_hold(name):
    with pytest.warns(rs.AccuracyWarning, match="a gap of"):
        late = rs.solve(name, DATA, time_limit=1e-9)
    assert late.certificate.lower <= rs.solve(name, DATA).objective <= late.certificate.upper


def test_parts_that_begin_long_after_the_limit_still_have_a_model(monkeypatch):
    from robustsep.api import solving

    now, real = [0.0], solving.solve_posed

    def overrunning(*arguments):
        solution = real(*arguments)
        now[0] += 10
        return solution

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(solving, "solve_posed", overrunning)
    with pytest.warns(rs.AccuracyWarning):
        late = rs.solve("soft_margin", rs.Dataset(*blobs(1500, 16)), time_limit=1)
    assert late.w.shape == (4, 16)


def test_a_warning_tells_close_bounds_apart():
    from robustsep.api.reporting import warn_of_shortfall

    solution = rs.solve("soft_margin", DATA.select("ash", "elm"))
    close = replace(solution.certificate, lower=77.63595041, upper=77.635950412, tol=1e-12)
    with pytest.warns(rs.AccuracyWarning, match=r"between 77.63595041 and 77.635950412, a gap of 2.6e-11 .tol 1e-12"):
        warn_of_shortfall(replace(solution, certificate=close, status=close.status))


def test_cross_validation_balances_each_training_fold():
    order = np.argsort(Y == "elm", kind="stable")  # so that the folds' shares of the classes differ
    folds = [(np.delete(order, test), order[test]) for test in (slice(0, 30), slice(30, 60), slice(60, 85))]
    ours = rs.cross_validate("kernel_svm", DATA, C=[0.3, 3], class_weight=[None, "balanced"], cv=folds)
    for params, scores, objectives in zip(ours.params, ours.scores, ours.objectives):
        np.testing.assert_allclose(scores, cross_val_score(SVC(**params, tol=1e-8), X, Y, cv=folds))
        by_hand = [rs.solve("kernel_svm", DATA.take(train), **params).objective for train, _ in folds]
        np.testing.assert_allclose(objectives, by_hand, rtol=1e-6)
    assert len(ours.best_solution.parts) == 6


def test_cross_validation_scores_probabilities_against_the_rest():
    train, test = np.arange(60), np.arange(60, 90)
    ours = rs.cross_validate("erm", DATA, loss="logistic", scoring="neg_log_loss", cv=[(train, test)])
    theirs = OneVsRestClassifier(LogisticRegression(tol=1e-12)).fit(X[train], Y[train])
    assert ours.best_score == pytest.approx(-log_loss(Y[test], theirs.predict_proba(X[test])), abs=1e-6)


@pytest.mark.parametrize("case", ["votes", "bars", "rbf", "joint"])
def test_a_path_has_the_answers_of_separate_solves(case):
    name, params = CASES[case]
    path = rs.path(name, DATA, C=[0.1, 1, 10], **params)
    expected = [rs.solve(name, DATA, C=C, **params).objective for C in (0.1, 1, 10)]
    np.testing.assert_allclose(path.objectives, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("hard_margin", {}, "4 classes"),
        ("hard_margin", {"multi_class": "ovr"}, "takes no multi_class"),
        ("soft_margin", {"multi_class": "ova"}, "multi_class"),
        ("kernel_svm", {"multi_class": "joint"}, "is for soft_margin"),
        ("svr", {"class_weight": "balanced"}, "no classes"),
        ("erm", {"loss": "squared", "multi_class": "ovr"}, "no classes"),
        ("soft_margin", {"class_weight": {"oak": 2}}, "oak"),
        ("soft_margin", {"class_weight": {"ash": -1}}, "ash"),
        ("soft_margin", {"gamma": 1}, "gamma"),
        ("kernel_svm", {"kernel": "linear", "gamma": 1}, "no effect"),
        ("robust_soft_margin", {"rho": BARS[:50]}, "50 rows"),
    ],
)
def test_mistakes_are_named(name, params, message):
    with pytest.raises(rs.InputError, match=message):
        rs.solve(name, DATA, **params)


def test_a_regression_target_is_refused_at_once():
    with pytest.raises(rs.InputError, match="continuous"):
        rs.solve("soft_margin", rs.Dataset(X, X[:, 0]))
    with pytest.raises(rs.InputError, match="499,500 problems"):
        rs.solve("kernel_svm", rs.Dataset(np.ones((1000, 1)), np.arange(1000)))


def test_a_start_must_have_the_same_parts():
    whole, two = rs.solve("soft_margin", DATA), DATA.select("ash", "elm")
    for data, params in [(DATA, {"multi_class": "ovo"}), (two, {})]:
        with pytest.raises(rs.InputError, match="start"):
            rs.solve("soft_margin", data, start=whole, **params)


@pytest.mark.parametrize("scheme", ["ovr", "ovo"])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
def test_parts_that_share_a_kernel_matrix_pass_a_check_without_it(layout, kernel, scheme):
    wide, y = blobs(900, 100, spread=0.2)
    data = rs.Dataset(layout(wide * (abs(wide) > 1)), y, np.arange(900) % 7)
    shared = rs.solve("kernel_svm", data, kernel=kernel, C=0.02, multi_class=scheme)
    assert shared.status == "optimal" and rs.check(shared, data).ok
    serial = rs.solve("kernel_svm", data, kernel=kernel, C=0.02, multi_class=scheme, threads=1)
    assert (serial.alpha == shared.alpha).all()


@pytest.mark.parametrize("kernel", [Kernel("rbf", 0.3), Kernel("poly", 0.5, 3, 1.0), Kernel("linear")])
def test_sums_from_a_table_are_within_their_error(kernel):
    random = np.random.default_rng(0)
    rows = random.normal(size=(600, 4)) * random.choice([0.1, 10], (600, 1))
    table = KernelTable(kernel, rows, random.integers(5, size=600))
    table.fill()
    own, beta = np.sort(random.choice(600, 550, replace=False)), random.normal(size=550)
    sums = Sums.zero(Gram(kernel, rows[own]), table.among(own)).at(beta)
    precise = rows[own].astype(np.longdouble)
    if kernel.name == "rbf":
        K = np.exp(-kernel.gamma * ((precise[:, None] - precise) ** 2).sum(axis=2))
    else:
        K = (kernel.gamma * (precise @ precise.T) + kernel.coef0) ** kernel.degree
    assert (abs(sums.f - K @ beta) <= sums.error).all() and sums.error.max() < 1e-10 * abs(sums.f).max()


def test_the_checker_takes_a_tables_sums_only_for_their_own_problem():
    kernel = Kernel("rbf", 0.3)
    table = KernelTable(kernel, X, np.zeros(len(X)))
    table.fill()
    own, other = Gram(kernel, X[:40]), Gram(kernel, X[40:80])
    tiles, beta = table.among(np.arange(40), own), np.ones(40)
    for gram, is_taken in [(own, True), (other, False)]:
        sums = Sums.zero(gram, tiles).at(beta)
        assert (starting_sums(gram, PointWithSums(beta, 0.0, beta, sums)) is sums) == is_taken


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("offset", [0, 1e4])
def test_a_wide_linear_svm_is_right_wherever_its_rows_lie(offset, intercept):
    wide, y = blobs(520, 60, spread=0.3)
    data = rs.Dataset(wide + offset, y == "ash")
    ours = rs.solve("soft_margin", data, intercept=intercept)
    other = rs.solve("soft_margin", data, intercept=intercept, method="interior_point")
    assert ours.status == "optimal" and ours.objective == pytest.approx(other.objective, rel=2e-6)


@pytest.mark.parametrize(
    "model", [LinearClassifier(class_weight="balanced"), KernelClassifier(), KernelClassifier(kernel="linear")]
)
def test_an_estimator_is_saved_with_its_labels_and_column_names(model, tmp_path):
    import pandas as pd

    frame = pd.DataFrame(X, columns=["height", "girth", "age"])
    model = copy.deepcopy(model).fit(frame, Y)
    model.save(tmp_path / "m")
    back = rs.load_solution(tmp_path / "m")
    assert (back.predict(frame[["age", "height", "girth"]]) == model.predict(frame)).all()
    np.testing.assert_allclose(back.part_scores(frame), model.part_scores(frame), atol=1e-12)
    assert rs.check(tmp_path / "m", rs.Dataset(frame, Y)).ok
    assert not rs.check(tmp_path / "m", rs.Dataset(frame * 1.1, Y)).ok


def test_the_planes_of_wide_sparse_data_stay_sparse():
    random = np.random.default_rng(0)
    wide = sp.random_array((120, 300_000), density=1e-4, rng=random, format="csr")
    y = np.arange(120) % 8
    model = KernelClassifier(kernel="linear").fit(wide, y)
    assert model.solution_.model.planes.nnz < 30_000 and len(pickle.dumps(model.solution_)) < 2e6
    theirs = SVC(kernel="linear", tol=1e-9, decision_function_shape="ovo").fit(wide, y)
    for ours in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(ours.part_scores(wide), theirs.decision_function(wide), atol=1e-5)
        np.testing.assert_allclose(ours.coef_[5], theirs.coef_[[5]].toarray()[0], atol=1e-5)
    assert rs.check(model.solution_, rs.Dataset(wide, y)).ok


def test_a_regressor_is_saved(tmp_path):
    model = LinearRegressor().fit(X[:, 1:], X[:, 0])
    model.save(tmp_path / "m")
    np.testing.assert_allclose(rs.load_solution(tmp_path / "m").predict(NEW[:, 1:]), model.predict(NEW[:, 1:]))


def test_a_wide_linear_regression_is_right_on_its_gram_matrix():
    wide = blobs(520, 60)[0]
    data = rs.Dataset(wide, np.sin(wide[:, 0]))
    ours, other = (rs.solve("svr", data, C=0.01, method=method) for method in ("smo", "interior_point"))
    assert ours.status == "optimal" and ours.objective == pytest.approx(other.objective, rel=2e-6)


@pytest.fixture
def slow_solves(monkeypatch):
    """Each solve takes 10 seconds on a clock of its own. Returns the seconds that each was given."""
    from robustsep.api import solving

    now, limits, real = [0.0], [], solving.solve_posed

    def slow(problem, solver, run, exact):
        limits.append(run.seconds_left)
        solution = real(problem, solver, run, exact)
        now[0] += 10
        return solution

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(solving, "solve_posed", slow)
    return limits


@pytest.mark.parametrize("params", [{}, {"nu": 0.2}, {"C": np.inf}, {"kernel": "linear"}])
def test_parts_that_begin_long_after_the_limit_claim_nothing(slow_solves, tmp_path, params):
    with pytest.warns(rs.AccuracyWarning):
        late = rs.solve("kernel_svm", DATA, time_limit=1, threads=1, **params)
    assert (late.parts[-1].certificate.lower, late.parts[-1].certificate.upper) == (-np.inf, np.inf)
    late.save(tmp_path / "late.rsep")
    assert (rs.load_solution(tmp_path / "late.rsep").predict(DATA) == late.predict(DATA)).all()
    assert not rs.check(tmp_path / "late.rsep", DATA).ok
    assert "inaccurate" in repr(late)


@pytest.mark.filterwarnings("ignore::robustsep.AccuracyWarning")
def test_the_time_limit_of_an_audit_is_for_all_its_parts(slow_solves):
    rs.audit(SVC().fit(DATA.X, DATA.y), DATA, time_limit=15)
    assert slow_solves[:3] == pytest.approx([15, 5, 0], abs=1e-6)


@pytest.mark.parametrize("scheme", ["ovr", "ovo"])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
def test_linear_parts_side_by_side_give_the_answer_of_one_thread(monkeypatch, layout, loss, scheme):
    for name in ("MIN_ENTRIES", "MIN_SPARSE_ENTRIES"):
        monkeypatch.setattr(f"robustsep.solvers.plan.sharing.{name}", 0)
    wide, y = blobs(2400, 150, spread=0.2)
    data = rs.Dataset(layout(wide * (abs(wide) > 1.4)), y)
    serial, shared = (rs.solve("erm", data, loss=loss, C=0.1, multi_class=scheme, threads=k) for k in (1, 3))
    assert shared.status == "optimal" and shared.parts.names == serial.parts.names
    assert (serial.w == shared.w).all() and (serial.alpha == shared.alpha).all()
