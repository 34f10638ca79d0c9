"""The API reference has every public name, with the parameters that it really takes."""

import enum
import inspect
import re
from pathlib import Path

import pytest

import robustsep as rs

PAGE = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
PUBLIC = {name: getattr(module, name) for module in (rs, rs.estimators, rs.plots) for name in module.__all__}
# Each entry's name, and its parameters if it shows any.
ENTRIES = dict(re.findall(r"^[-|] `(\w+)(\([^`]*\))?`", PAGE, re.MULTILINE))


def is_called_by_users(thing):
    is_only_received = inspect.isclass(thing) and issubclass(thing, Exception | enum.Enum)
    return not is_only_received and thing not in (rs.Solution, rs.Certificate)


def test_the_entries_are_the_public_names():
    assert sorted(ENTRIES) == sorted(PUBLIC)


@pytest.mark.parametrize("name", [name for name, thing in PUBLIC.items() if is_called_by_users(thing)])
def test_signatures_are_current(name):
    namespace = {"inf": float("inf"), "Task": rs.Task}
    exec(f"def documented{ENTRIES[name]}: ...", namespace)

    def described(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, {} if repr(p.default) == "<factory>" else p.default) for p in parameters]

    assert described(namespace["documented"]) == described(PUBLIC[name])
