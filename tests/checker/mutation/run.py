"""Plant each mutant in the checker, and fail unless a quick test notices.

    python -m tests.checker.mutation.run [part of a mutant's description]

The tests run once as they are, to learn which functions each one calls. Then each mutant gets a forked process, in
which its function's code is replaced, and the tests that call that function run until one fails.
"""

import ast
import importlib
import inspect
import os
import signal
import sys
import threading
import time
import types
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

from tests.checker.mutation.listed import LISTED
from tests.checker.mutation.mutants import PACKAGE, functions_of, generated

QUICK_TESTS = [
    *sorted(Path(__file__).parents[1].glob("test_*_bounds.py")),
    Path(__file__).parents[1] / "test_kernel_sums.py",
]
MAX_SECONDS = 60  # for one mutant
KILLED = 10  # the exit status of a process in which a test failed


class Replacer(ast.NodeTransformer):
    def __init__(self, mutant):
        self.old = ast.unparse(ast.parse(mutant.old))
        self.new = ast.parse(mutant.new).body[0]
        self.count = 0

    def visit(self, node):
        if not isinstance(node, ast.expr | ast.stmt) or ast.unparse(node) != self.old:
            return self.generic_visit(node)
        self.count += 1
        return self.new.value if isinstance(node, ast.expr) else self.new


def mutated_code(mutant):
    """The code of the mutant's function, or None if the mutant no longer applies."""
    path = PACKAGE / mutant.path
    tree = ast.parse(path.read_text(encoding="utf-8"))
    function, replacer = functions_of(tree).get(mutant.function), Replacer(mutant)
    if function is not None:
        replacer.generic_visit(function)
    if not replacer.count:
        return None
    code = compile(ast.unparse(tree), str(path), "exec")
    for name in mutant.function.split("."):
        code = next(part for part in code.co_consts if isinstance(part, types.CodeType) and part.co_name == name)
    return code


def live_function(mutant):
    found = importlib.import_module("robustsep." + mutant.path.removesuffix(".py").replace("/", "."))
    for name in mutant.function.split("."):
        found = inspect.getattr_static(found, name)
    return inspect.unwrap(found)  # a class method wraps its function


def passes(test):
    return not any(report.failed for report in runtestprotocol(test, log=False))


def calls_of(test):
    """Run a test, and return the code of every function that it calls."""
    called = set()

    def note(frame, event, argument):
        called.add(frame.f_code)

    threading.settrace(note)
    sys.settrace(note)
    try:
        has_passed = passes(test)
    finally:
        sys.settrace(None)
        threading.settrace(None)
    if not has_passed:
        pytest.exit(f"{test.nodeid} fails with no mutant.", 1)
    return called


def fault_of(mutant, calls):
    """Say what is wrong with a mutant, or return None if a test kills it."""
    code = mutated_code(mutant)
    if code is None:
        return "no longer applies"
    function = live_function(mutant)
    tests = [test for test, called in calls if function.__code__ in called]
    if not tests:
        return "is called by no quick test"
    child = os.fork()
    if not child:
        try:
            signal.alarm(MAX_SECONDS)
            function.__code__ = code
            os._exit(0 if all(map(passes, tests)) else KILLED)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return {KILLED: None, 0: "survived"}.get(status, f"ended with status {status}")


class Mutation:
    """A pytest plugin that takes over once the tests are collected."""

    def __init__(self, mutants):
        self.mutants = mutants

    def pytest_runtestloop(self, session):
        if session.testsfailed or not self.mutants:
            pytest.exit("The tests could not be collected, or there is no such mutant.", 1)
        began = time.perf_counter()
        calls = [(test, calls_of(test)) for test in session.items]
        calls.sort(key=lambda pair: len(pair[1]))  # a test of one function is quick, and the likeliest to notice
        faults = 0
        for mutant in self.mutants:
            fault = fault_of(mutant, calls)
            if fault:
                print(f"{fault}: {mutant}", flush=True)
                faults += 1
        killed = len(self.mutants) - faults
        print(f"{killed} of {len(self.mutants)} mutants killed in {time.perf_counter() - began:.0f} s")
        session.testsfailed = faults
        return True


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"  # so that which calls are seen never depends on which thread makes them
    wanted = sys.argv[1:] or [""]
    chosen = [mutant for mutant in (*generated(), *LISTED) if any(part in str(mutant) for part in wanted)]
    options = ["-qq", "-s", "--tb=no", "--assert=plain", "-p", "no:cacheprovider"]
    sys.exit(pytest.main([*options, *map(str, QUICK_TESTS)], [Mutation(chosen)]))
