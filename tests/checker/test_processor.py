"""A processor that departs from IEEE 754 must not prove anything false. Each case runs in a process of its own."""

import json
import platform
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or platform.libc_ver()[0] != "glibc", reason="sets MXCSR through glibc's fenv_t"
)

PROGRAM = """
import ctypes, json, warnings
import numpy as np
import robustsep as rs
from robustsep.checker.processor import departures

warnings.simplefilter("ignore")
thin = rs.Dataset([[-1, 1e-310], [1, 1e-310], [0, 0]], [1, 1, 0])  # a plane passes between
apart = rs.Dataset([[0.0], [1.0]], [0, 1])
crossed = rs.Dataset([[0.0], [1.0], [2.0]], [0, 1, 0])
radius = np.array([1e-310])
libm = ctypes.CDLL("libm.so.6")
environment = (ctypes.c_uint32 * 8)()  # MXCSR is the last word
libm.fegetenv(environment)
usual = environment[7]

def outcome(call):
    try:
        return call()
    except rs.InputError as error:
        return str(error)

found = {}
for mode, bits in {"flush to zero": 0x8000, "both": 0x8040, "inputs are zero": 0x40, "round up": 0x4000}.items():
    environment[7] = usual | bits
    libm.fesetenv(environment)
    certificate = rs.solve("hard_margin", apart, threads=1).certificate
    found[mode] = {
        "departures": departures(),
        "apart": [certificate.status, certificate.proved, certificate.notes],
        "verdicts": [rs.separability(data).verdict for data in (apart, crossed)],
        "thin": [
            outcome(lambda: rs.solve("hard_margin", thin, solver="native", threads=1).status),
            outcome(lambda: rs.separability(thin).verdict),
            outcome(lambda: rs.solve("erm", thin, loss="logistic", penalty=None, threads=1).status),
            outcome(lambda: rs.separability(apart, rho=radius).verdict),
        ] if bits != 0x4000 else None,
    }
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def found():
    return json.loads(subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, check=True).stdout)


@pytest.mark.parametrize("mode", ["flush to zero", "inputs are zero", "both"])
def test_subnormal_data_is_refused_and_never_called_inseparable(found, mode):
    assert all("cannot be told from 0" in answer for answer in found[mode]["thin"])


@pytest.mark.parametrize("mode", ["flush to zero", "inputs are zero", "both", "round up"])
def test_other_data_is_solved_without_a_claim_of_proof(found, mode):
    assert len(found[mode]["departures"]) == 1
    assert found[mode]["apart"] == ["optimal", False, found[mode]["departures"]]
    assert found[mode]["verdicts"] == ["strict", "none"]
