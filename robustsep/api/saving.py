"""Save a solution, and load it again."""

import dataclasses
from typing import Any

from robustsep.api.solution import Solution
from robustsep.checker.certificate import Certificate, Status
from robustsep.data.tasks import Task
from robustsep.files.atomic import FilePath
from robustsep.files.data.schema import Schema
from robustsep.files.saved.archive import damage_reported, read_fields, write_fields
from robustsep.files.saved.fingerprint import fingerprint
from robustsep.solvers.run import Step


def save_solution(solution: Solution, path: FilePath) -> None:
    """Write everything but the data, which leaves only its fingerprint."""
    write_fields(path, fields_of(solution))


def fields_of(solution: Solution) -> dict[str, Any]:
    fields = {field.name: getattr(solution, field.name) for field in dataclasses.fields(solution)}
    if (data := fields.pop("data")) is not None:
        fields["fingerprint"] = fingerprint(data, solution.task)
    return fields | {"schema": solution.schema and solution.schema.to_dict()}


def load_solution(path: FilePath) -> Solution:
    """The solution as it was saved. Its certificate is only a record: `check` computes it again."""
    fields = read_fields(path)
    with damage_reported(path):
        if not isinstance(fields["certificate"], Certificate):
            raise TypeError("it has no certificate")
        fields["task"], fields["status"] = Task(fields["task"]), Status(fields["status"])
        fields["history"] = tuple(Step(*step) for step in fields["history"])
        fields["schema"] = fields["schema"] and Schema.from_dict(fields["schema"])
        return Solution(**fields)
