"""How loops are compiled. Importing this module loads Numba, so only modules of compiled loops import it.

Numba's disk cache goes stale when a callee in another file changes: a compiled function calls only compiled
functions of its own file, and the intrinsic below.
"""

import sys
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic

# Sums may be reordered and fused, which error bounds allow for. Infinities and NaN keep their meaning.
REORDER = {"reassoc", "contract", "nsz"}


def compiled(function: Callable[..., Any], fastmath: Any = REORDER) -> Any:
    """Compile a serial loop that releases the GIL, and cache it on disk where a folder is writable."""
    options = {"nogil": True, "fastmath": fastmath, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only install, and no home folder either
        return numba.njit(**options)(function)


def compiled_strictly(function: Callable[..., Any]) -> Any:
    """As `compiled`, with every floating-point operation carried out as written."""
    return compiled(function, fastmath=False)


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Ask the processor to start loading `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, word(0), word(3), word(1)])  # for reading, into every cache, as data
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


class _Announcer(event.Listener):
    """Explains the pause, once, when our own code is not in the cache."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        module = str(compilation.data["dispatcher"].py_func.__module__)  # every library's functions pass here
        if not self.announced and module.startswith("robustsep."):
            self.announced = True
            print("robustsep: compiling its fast loops for this machine (first use only)", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
