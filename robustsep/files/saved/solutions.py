"""Write a solution to a file, and read one back."""

from dataclasses import replace
from typing import Any, TypeVar

from robustsep.checker.certificate import Certificate, Status
from robustsep.data.tasks import Task
from robustsep.files.atomic import FilePath
from robustsep.files.data.schema import Schema
from robustsep.files.saved.archive import damage_reported, read_fields, write_fields
from robustsep.files.saved.fingerprint import fingerprint
from robustsep.files.saved.records import SOLUTION, STEP, attributes, saved_fields
from robustsep.formulations.catalogue import BUILT_IN, lookup, names
from robustsep.modelling.formulation import names_by_row
from robustsep.results.history import Step
from robustsep.results.solution import BaseSolution
from robustsep.results.withheld import withholding

Kind = TypeVar("Kind", bound=BaseSolution)


def write_solution(solution: BaseSolution, path: FilePath) -> None:
    """Write everything but the data and any error bars by row, which leave only their hashes."""
    fields = saved_fields(solution, SOLUTION)
    if solution.data is not None:
        fields["fingerprint"] = fingerprint(solution.data, solution.task)
    fields["params"] = withholding(solution.params, _by_row(solution, fields["fingerprint"]))
    fields["params"] = _without_constraints(fields["params"])
    fields["history"] = _saved_steps(solution.history)
    fields["part_answers"] = tuple(
        replace(part, params=_without_constraints(part.params), history=_saved_steps(part.history))
        for part in solution.part_answers
    )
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
        fields["history"] = _steps(fields["history"])
        parts = fields.get("part_answers", ())
        fields["part_answers"] = tuple(replace(part, history=_steps(part.history)) for part in parts)
        fields["schema"] = fields["schema"] and Schema.from_dict(fields["schema"])
        return kind(**attributes(fields, SOLUTION))


def _saved_steps(history: tuple[Step, ...]) -> Any:
    return tuple(tuple(saved_fields(step, STEP).values()) for step in history)


def _steps(saved: Any) -> tuple[Step, ...]:
    return tuple(Step(**dict(zip(STEP.values(), step))) for step in saved)


def _without_constraints(params: dict[str, Any]) -> dict[str, Any]:
    return params | {"constraints": "a function, not kept"} if callable(params.get("constraints")) else params


def _by_row(solution: BaseSolution, fingerprint: dict[str, Any] | None) -> list[str]:
    """The parameters that have a value for each row. Of an unregistered formulation, any such table of numbers."""
    if solution.formulation in names():
        per_row = lookup(solution.formulation).per_row
    else:
        per_row = tuple(name for name, value in solution.params.items() if getattr(value, "ndim", 0) == 2)
    n = fingerprint["shape"][0] if fingerprint else len(() if solution.alpha is None else solution.alpha)
    return names_by_row(solution.params, per_row, n)


def _with_defaults(name: str, params: dict[str, Any]) -> dict[str, Any]:
    """The saved parameters, and the defaults of those with an effect that a formulation has gained since."""
    built_in = {formulation.name: formulation for formulation in BUILT_IN}
    return built_in[name].without_unused(built_in[name].defaults | params) | params if name in built_in else params
