"""Write a solution to a file, and read one back."""

from typing import Any, TypeVar

from robustsep.checker.certificate import Certificate, Status
from robustsep.data.tasks import Task
from robustsep.files.atomic import FilePath
from robustsep.files.data.schema import Schema
from robustsep.files.saved.archive import damage_reported, read_fields, write_fields
from robustsep.files.saved.fingerprint import fingerprint
from robustsep.files.saved.records import SOLUTION, STEP, attributes, saved_fields
from robustsep.formulations.catalogue import BUILT_IN
from robustsep.results.history import Step
from robustsep.results.solution import BaseSolution

Kind = TypeVar("Kind", bound=BaseSolution)


def write_solution(solution: BaseSolution, path: FilePath) -> None:
    """Write everything but the data, which leaves only its fingerprint."""
    fields = saved_fields(solution, SOLUTION)
    if solution.data is not None:
        fields["fingerprint"] = fingerprint(solution.data, solution.task)
    fields["history"] = tuple(tuple(saved_fields(step, STEP).values()) for step in solution.history)
    fields["schema"] = solution.schema and solution.schema.to_dict()
    write_fields(path, fields)


def read_solution(path: FilePath, kind: type[Kind]) -> Kind:
    """The solution in a file, as an instance of `kind`."""
    fields = read_fields(path)
    with damage_reported(path):
        if not isinstance(fields["certificate"], Certificate):
            raise TypeError("it has no certificate")
        fields["params"] = _with_defaults(fields["formulation"], fields["params"])
        fields["task"] = Task(fields["task"])
        fields["status"] = Status(fields["status"])
        fields["history"] = tuple(Step(**dict(zip(STEP.values(), step))) for step in fields["history"])
        fields["schema"] = fields["schema"] and Schema.from_dict(fields["schema"])
        return kind(**attributes(fields, SOLUTION))


def _with_defaults(name: str, params: dict[str, Any]) -> dict[str, Any]:
    """The saved parameters, and the defaults of those that a built-in formulation has gained since."""
    defaults = {formulation.name: formulation.defaults for formulation in BUILT_IN}
    return defaults.get(name, {}) | params
