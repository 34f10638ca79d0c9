"""What an install asks for. `make test-slow` tries the lower bounds."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
REQUIRED = {requirement.name: requirement for requirement in map(Requirement, PROJECT["dependencies"])}


@pytest.mark.parametrize("requirement", REQUIRED.values(), ids=REQUIRED)
def test_each_dependency_has_a_lower_bound(requirement):
    assert ">=" in {bound.operator for bound in requirement.specifier}


@pytest.mark.parametrize(
    ("machine", "python", "has_wheel"),
    [
        ("x86_64", "3.12", True),
        ("AMD64", "3.11", True),
        ("arm64", "3.12", False),
        ("aarch64", "3.11", False),
        ("x86_64", "3.13", False),
    ],
)
def test_ecos_is_required_only_where_it_has_a_wheel(machine, python, has_wheel):
    assert REQUIRED["ecos"].marker.evaluate({"platform_machine": machine, "python_version": python}) == has_wheel
