"""Sphinx's settings. The pages are plain Markdown, so what else Sphinx needs is added here."""

import re
import sys
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.ext.napoleon.docstring import GoogleDocstring
from sphinx.util import inspect

import osotrio

sys.path.insert(0, str(Path(__file__).parent))

project, version = "osotrio", osotrio.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "generated"]
html_theme, html_title = "furo", f"{project} {version}"
html_show_copyright = html_copy_source = False
html_static_path, html_css_files = ["style"], ["tables.css"]
myst_heading_anchors = 3
default_role, highlight_language = "code", "none"
add_module_names = False
autodoc_member_order = "bysource"
python_use_unqualified_type_names = True
maximum_signature_line_length = 90
autodoc_default_options = {"undoc-members": True}
toc_object_entries_show_parents = "hide"


def _for_sphinx(app: Sphinx, name: str, source: list[str]) -> None:
    """Drop the anchors that only JupyterLab needs, and make the index's lists the site's menu."""
    source[0] = re.sub(r'^<a id="[^"]*"></a>$', "", source[0], flags=re.MULTILINE)
    for section in source[0].split("\n## ")[1:] if name == "index" else ():
        pages = "\n".join(re.findall(r"\]\((.*)\.md\)", section))
        caption = section.partition("\n")[0]
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n{pages}\n```\n"


def _public_signature(app: Sphinx, kind: str, name: str, obj: Any, *event: Any) -> Any:
    signature, returns = event[-2:]
    if signature and signature.startswith("(*args"):  # A widget's `__new__`.
        own = inspect.signature(obj.__init__, bound_method=True)
        signature = inspect.stringify_signature(own, show_return_annotation=False)
    signature = signature and signature.replace("<built-in function monotonic>", "time.monotonic")
    return signature and (re.sub(r"(, \*)?, _\w+: .*\)$", ")", signature), returns)


def _checked_docstring(app: Sphinx, kind: str, name: str, *event: Any) -> None:
    lines = event[-1]
    if not any(lines):
        raise ValueError(f"{name} is public, and has no docstring")
    if kind not in ("attribute", "property"):  # There, it would take the first words for a type.
        lines[:] = GoogleDocstring(lines).lines()


def setup(app: Sphinx) -> None:
    app.connect("source-read", _for_sphinx)
    app.connect("autodoc-process-signature", _public_signature)
    app.connect("autodoc-process-docstring", _checked_docstring)
