"""No file imports itself through others, even by an import inside a function."""

import graphlib

import grimp


def test_there_is_no_import_circle():
    graph = grimp.build_graph("robustsep", "formulations", cache_dir=None)
    # The root's imports are only for type checkers: it finds its public names on first use.
    modules = [name for name in graph.modules if name != "robustsep"]
    assert len(modules) > 100
    imported = {name: graph.find_modules_directly_imported_by(name) for name in modules}
    graphlib.TopologicalSorter(imported).prepare()  # a CycleError lists the files of a circle
