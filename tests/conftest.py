import sys

import pytest


@pytest.fixture(autouse=True)
def close_figures():
    """Close what a test drew, as pyplot warns in some later test once twenty figures are open."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
