"""A user's formulation in a Python file, which is run and registered before the options are read."""

import os
import runpy
import sys
import traceback
from pathlib import Path

from robustsep.data.errors import InputError, listing
from robustsep.formulations.catalogue import BUILT_IN, lookup, names, register
from robustsep.modelling.formulation import Formulation

TAKE_A_NAME = ("solve", "cv", "verify", "describe")
OPTION = "--formulation"


def with_file_registered(argv: list[str]) -> list[str]:
    """Return the words with FILE.py replaced by its formulation's name, where it stands for NAME or follows OPTION."""
    words = [part for word in argv for part in (word.split("=", 1) if word.startswith(f"{OPTION}=") else [word])]
    for place, word in enumerate(words[1:], 1):
        before = words[place - 1]
        is_name = words[0] in TAKE_A_NAME and not set(words[1:place]) & set(names())
        if before == OPTION or word.endswith(".py") and is_name and before not in ("--save", "--plot"):
            return [*words[:place], register(formulation_in(word)).name, *words[place + 1 :]]
    return argv


def formulation_in(path: str) -> Formulation:
    """Return the file's one Formulation, or else make one of its functions `primal`, `dual` and `scores`."""
    if not os.path.isfile(path):
        raise InputError(f"There is no Python file {path}.")
    folder = str(Path(path).resolve().parent)
    sys.path.insert(0, folder)  # so that it can import its neighbours, as a script can
    try:
        found = runpy.run_path(path)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
        where = f" at line {lines[-1]}" if lines else ""
        raise InputError(f"{path} failed{where}: {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(folder)
    own = {value for value in found.values() if isinstance(value, Formulation) and value not in BUILT_IN}
    if isinstance(found.get("FORMULATION"), Formulation):
        return found["FORMULATION"]
    if len(own) > 1:
        choices = listing(sorted(formulation.name for formulation in own))
        raise InputError(f"{path} has several formulations ({choices}). Name the one to use FORMULATION.")
    if own:
        return own.pop()
    registered = [lookup(name) for name in names()[len(BUILT_IN) :]]
    defined = [formulation for formulation in registered if any(formulation.primal is v for v in found.values())]
    if len(defined) == 1:
        return defined[0]
    if not callable(found.get("primal")):
        raise InputError(f"{path} must define a function primal(data, ...), or FORMULATION = rs.Formulation(...).")
    return Formulation(Path(path).stem, found["primal"], found.get("dual"), scores=found.get("scores"))
