"""The package as users get it: from a wheel or a git URL, far from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
CHECKOUT = Path(__file__).parents[2]
PACKAGES = ("formulations", "robustsep")


def run(*words, **settings):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it stands, committed in a copy, so that building leaves nothing behind in it."""
    copy = tmp_path_factory.mktemp("source") / "robustsep"
    shutil.copytree(CHECKOUT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info"))
    shutil.copy(CHECKOUT / ".gitignore", copy)
    git = ("git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *step)
    return copy


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_runs_its_main_job(repository, tmp_path, route):
    site, requirement = tmp_path / "site", f"git+{repository.as_uri()}"
    if route == "wheel":  # by way of the source distribution, as a release is built
        run(sys.executable, "-m", "build", "--outdir", tmp_path, repository, cwd=tmp_path)
        (requirement,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, requirement, cwd=tmp_path)

    for package in PACKAGES:
        assert (site / package / "py.typed").is_file()
        shipped, written = (
            {path.relative_to(root) for path in (root / package).rglob("*.*") if "__pycache__" not in path.parts}
            for root in (site, repository)
        )
        assert shipped == written

    # -S skips the .pth files by which an editable install would stand in for whatever is missing.
    paths = os.pathsep.join([str(site), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")])

    def python(*words):
        return run(sys.executable, "-S", *words, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths})

    assert python("-c", "import robustsep; print(robustsep.__file__)").startswith(str(site))
    script, irises = site / "bin" / "robustsep", ("iris", "--classes", "setosa,versicolor")
    assert "Verified." in python(script, "verify", *irises, "--plot", "duality.png")
    assert (tmp_path / "duality.png").read_bytes().startswith(b"\x89PNG")
    solved = json.loads(python(script, "solve", "box", *irises, "--save", "box.model", "--json"))
    assert solved["status"] == "optimal" and solved["radius"] == pytest.approx(0.55)
    assert "100% (100 of 100)" in python("-m", "robustsep", "predict", "box.model", "iris")
