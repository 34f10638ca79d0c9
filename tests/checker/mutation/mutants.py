"""Small faults to plant in the checker, each of which some quick test must notice.

Most are generated from the source: each rounding direction, each error term and each repair is left out in turn.
"""

import ast
import re
from pathlib import Path
from typing import NamedTuple

PACKAGE = Path(__file__).parents[3] / "robustsep"
FOLDERS = ("checker", "checker/kernel", "checker/multiclass", "checker/separation")

# Calls that become one of their arguments, by its place.
UNWRAPPED = {"up": 0, "down": 0, "flushed": 0, "clipped": 1, "balanced": 1, "summing_to_one": 1}
# Calls that add up their arguments, so that any safeguard among those can go.
SUMS = ("sum_at_most",)
ALLOWANCE = re.compile(r"UNIT|SLACK|DRIFT|TINY|TINY_MOVE|LONG_UNIT")
ERROR_TERM = re.compile(r"(\w*_)?(error|underflow|radius|noise|drift|rise|doubt|rounding|missed|cancellation)(_of)?")


class Mutant(NamedTuple):
    """In `function` of the file at `path`, the text `old` becomes `new`."""

    path: str
    function: str
    old: str
    new: str

    def __str__(self):
        return f"{self.path} {self.function}: {self.old}  ->  {self.new}"


def functions_of(tree):
    """Each function and method, by its qualified name."""
    found = {}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            found[node.name] = node
        elif isinstance(node, ast.ClassDef):
            found |= {f"{node.name}.{name}": method for name, method in functions_of(node).items()}
    return found


def generated():
    for folder in FOLDERS:
        for path in sorted((PACKAGE / folder).glob("*.py")):
            for name, function in functions_of(ast.parse(path.read_text(encoding="utf-8"))).items():
                for old, new in dict.fromkeys(_changes(function)):
                    yield Mutant(path.relative_to(PACKAGE).as_posix(), name, old, new)


def _changes(function):
    """Yield the text of an expression, and that text with one safeguard left out."""
    for node in ast.walk(function):
        if isinstance(node, ast.Call) and _name(node) in UNWRAPPED:
            yield ast.unparse(node), ast.unparse(node.args[UNWRAPPED[_name(node)]])
        elif isinstance(node, ast.Call) and _name(node) in SUMS:
            for dropped in filter(_is_safeguard, node.args):
                rest = [argument for argument in node.args if argument is not dropped]
                yield ast.unparse(node), ast.unparse(ast.Call(node.func, rest, []))
        elif isinstance(node, ast.AugAssign) and _is_safeguard(node.value):
            yield ast.unparse(node), "pass"
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            if _is_safeguard(node.right):
                yield ast.unparse(node), f"({ast.unparse(node.left)})"
            if _is_safeguard(node.left) and isinstance(node.op, ast.Add):
                yield ast.unparse(node), f"({ast.unparse(node.right)})"


def _is_safeguard(node):
    """Whether it is an allowance or an error term, or a multiple of one."""
    if isinstance(node, ast.BinOp):
        return isinstance(node.op, ast.Mult) and (_is_safeguard(node.left) or _is_safeguard(node.right))
    return bool(ALLOWANCE.fullmatch(_name(node)) or ERROR_TERM.fullmatch(_name(node)))


def _name(node):
    if isinstance(node, ast.Call):
        return _name(node.func)
    if isinstance(node, ast.Subscript):
        return _name(node.value)
    return getattr(node, "id", None) or getattr(node, "attr", "")
