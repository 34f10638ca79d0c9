"""The package as users get it, by each route, and on the oldest libraries that it allows."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

pytestmark = pytest.mark.install
CHECKOUT = Path(__file__).parents[2]
OLDEST_TESTS = [
    "tests/files/test_released.py",
    "tests/files/test_formats.py",
    "tests/files/test_tables.py",
    "tests/data",
    "tests/formulations/test_known_answers.py",
    "tests/cli/test_cli_outputs.py",
    "tests/api/auditing/test_audit.py",
    "tests/estimators/test_fitted_state.py",
    "tests/distributed/test_folders.py",
]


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


def environment(folder, shared=True):
    """The Python of a new virtual environment. If `shared` it sees our libraries, but not our editable install."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    python = folder / "bin" / "python"
    site = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    if shared:  # a folder named in a .pth file is searched, but its own .pth files are not run
        (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return python, site


def pip_install(python, *words):
    run(sys.executable, "-m", "pip", "--python", python, "install", *words)


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*.*") if "__pycache__" not in path.parts)
    return {path: (folder / path).read_bytes() for path in paths}


@pytest.mark.parametrize("route", ["wheel", "git", "editable", "clone"])
def test_an_installed_copy_runs_its_main_job(repository, tmp_path, route):
    python, site = environment(tmp_path / "env")
    run("git", "clone", repository, clone := tmp_path / "clone")
    sources = {"git": [f"git+{repository.as_uri()}"], "editable": ["-e", clone], "clone": [clone]}
    if route == "wheel":  # by way of the source distribution, as a release is built
        run(sys.executable, "-m", "build", "--outdir", tmp_path, clone, cwd=tmp_path)
        sources["wheel"] = list(tmp_path.glob("*.whl"))
    pip_install(python, "--no-deps", "--ignore-installed", *sources[route])

    if route != "editable":
        assert {path.name for path in site.iterdir() if path.suffix not in (".pth", ".dist-info")} == {"robustsep"}
        slides = {"formulations" / path: content for path, content in files_in(repository / "formulations").items()}
        assert files_in(site / "robustsep") == files_in(repository / "robustsep") | slides

    def works(*words, cwd):
        return run(python, *words, cwd=cwd, env={key: os.environ[key] for key in os.environ.keys() - {"PYTHONPATH"}})

    (home := tmp_path / "home").mkdir()
    assert works("-c", "import importlib.util as u; print(u.find_spec('formulations'))", cwd=home).strip() == "None"
    (home / "formulations.py").write_text("MINE = 'mine'")
    (home / "script.py").write_text(
        "import formulations, robustsep as rs\n"
        "print(formulations.MINE, rs.solve('sphere', rs.Dataset([[0], [4]], [0, 1])).status, rs.__file__)"
    )
    assert works("script.py", cwd=home).startswith(f"mine optimal {clone if route == 'editable' else site}")

    folder = clone if route == "clone" else home  # in a clone's root, its robustsep/ wins over the installed one
    script, irises = python.with_name("robustsep"), ("iris", "--classes", "setosa,versicolor")
    solved = json.loads(works(script, "solve", "box", *irises, "--save", "box.model", "--json", cwd=folder))
    assert solved["status"] == "optimal" and solved["radius"] == pytest.approx(0.55)
    assert "Verified." in works("-m", "robustsep", "verify", *irises, "--plot", "duality.png", cwd=folder)
    assert (folder / "duality.png").read_bytes().startswith(b"\x89PNG")
    assert works("-m", "robustsep", "check", "box.model", "iris", cwd=folder).startswith("Certificate for box: ok")


def oldest(requirement):
    """The requirement pinned to its lower bound."""
    bounds = [bound.version for bound in Requirement(requirement).specifier if bound.operator == ">="]
    return requirement.replace(f">={bounds[0]}", f"=={bounds[0]}")


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="the oldest versions have no wheels for this Python")
def test_the_oldest_libraries_work(repository, tmp_path):
    project = tomllib.loads((repository / "pyproject.toml").read_text())["project"]
    pins = map(oldest, project["dependencies"] + project["optional-dependencies"]["dask"])
    python, _ = environment(tmp_path / "env", shared=False)
    pip_install(python, "--only-binary", ":all:", "--no-compile", *pins, "pytest", "polars")
    run(python, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *OLDEST_TESTS, cwd=repository)
