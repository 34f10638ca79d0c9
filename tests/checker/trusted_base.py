"""Print the lines of code that a proof rests on, by folder:  python -m tests.checker.trusted_base

That is every file that checker/check.py imports, at once or on first use, and every file that those import.
"""

import ast
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]


def imports_of(path):
    """The files of the package that this one names in an import."""
    names = []
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    places = [ROOT / name.replace(".", "/") for name in names if name.startswith("robustsep.")]
    return {file for place in places for file in (place.with_suffix(".py"), place / "__init__.py") if file.is_file()}


def closure(start):
    found, waiting = set(), {ROOT / "robustsep" / start}
    while waiting:
        path = waiting.pop()
        found.add(path)
        waiting |= imports_of(path) - found
    return found


def lines_by_folder(files):
    lines = Counter()
    for path in files:
        folder = path.parent.relative_to(ROOT / "robustsep").as_posix()
        lines[folder] += len(path.read_text(encoding="utf-8").splitlines())
    return dict(sorted(lines.items()))


if __name__ == "__main__":
    files = closure("checker/check.py")
    for folder, lines in lines_by_folder(files).items():
        print(f"{lines:6,}  {folder}")
    print(f"{sum(lines_by_folder(files).values()):6,}  in {len(files)} files")
    atoms = {path for kind in ("losses", "penalties", "sets") for path in closure(f"atoms/{kind}/__init__.py")} - files
    print(f"{sum(lines_by_folder(atoms).values()):6,}  more for every loss, penalty and set")
    more = closure("checker/separation/infimum.py") - files
    print(f"{sum(lines_by_folder(more).values()):6,}  more for separability and no_minimizer")
