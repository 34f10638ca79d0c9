"""Races and measurements. Run each from the project's root as `python -m benchmarks.NAME`.

`PYTHONPATH=FOLDER` times the copy of robustsep in that folder, such as an earlier release, with these benchmarks.
"""

import os
import sys

# `python -m` puts the current folder first, where this copy of robustsep would hide that one.
sys.path[:0] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
