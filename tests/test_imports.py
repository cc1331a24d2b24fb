"""`lint-imports` checks the layers; this checks the files within them."""

from graphlib import TopologicalSorter

import grimp


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("ascpy", exclude_type_checking_imports=True, cache_dir=None)
    assert {"ascpy.cli.main", "ascpy.dialects.asc.base"} <= graph.modules
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # Its CycleError lists the files of a circle.
    TopologicalSorter(imports).prepare()
