"""Sphinx's settings for `make docs`. The site's source is the repository, so its links also work where it is hosted."""

import shutil
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

import robustsep
from robustsep.teaching.mathml import to_mathml

DOCS = Path(__file__).parent
TUTORIALS = ["tutorial-duality", "tutorial-own-problem", "tutorial-scikit-learn"]
# The reference, in reading order. A page that is not named here follows these.
REFERENCE = """
    solving formulations your-own-problem certificates separability error-bars kernels multiclass
    command-line files saved-files
    scikit-learn switching audit dask plots teaching speed api architecture
""".split()  # noqa: SIM905

project = "robustsep"
release = robustsep.__version__
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "notebooks/*.ipynb"]
exclude_patterns = [".*", "build"]

extensions = ["myst_nb"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
nb_execution_mode = "off"  # the notebooks are committed with their outputs
nb_render_markdown_format = "myst"
smartquotes = False  # it would turn an option's two hyphens into a dash

html_theme = "furo"
html_title = f"robustsep {release}"
html_math_renderer = "mathml"  # MathJax would be fetched from the network
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_show_copyright = False
html_copy_source = False


def contents() -> dict[str, list[str]]:
    """The side bar's sections and their pages."""
    pages = sorted(path.stem for path in DOCS.glob("*.md"))
    reference = [*REFERENCE, *(page for page in pages if page not in TUTORIALS + REFERENCE)]
    return {
        "Tutorials": [f"docs/{page}" for page in TUTORIALS if page in pages],
        "Notebooks": sorted(f"notebooks/{path.stem}" for path in DOCS.parent.glob("notebooks/*.ipynb")),
        "Reference": [*(f"docs/{page}" for page in reference if page in pages), "CHANGELOG"],
    }


def add_contents(app: Sphinx, name: str, source: list[str]) -> None:
    """Give the README the tables of contents that Sphinx needs, and that a repository page would print as code."""
    if name == root_doc:
        for caption, pages in contents().items():
            source[0] += "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```", ""])


def write_math(writer: Any, node: nodes.Element) -> None:
    if isinstance(node, nodes.math_block):
        writer.body.append(f'<div class="math-block">{to_mathml(node.astext(), "block")}</div>')
    else:
        writer.body.append(to_mathml(node.astext()))
    raise nodes.SkipNode


def write_index(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (write_math, None), (write_math, None))
    app.connect("source-read", add_contents)
    app.connect("build-finished", write_index)
