"""Rules that keep one panel working on both PythonQt and PySide, and the engine out of Slicer's process."""

import ast
import sys

import pytest
from Qt import QtCore, QtWidgets

from tests.extension.workbench import ROOT

SOURCES = {path: path.read_text("utf-8") for path in (ROOT / "LocVQAExtension").rglob("*.py")}
CLASSES = [QtCore.QTimer, *(c for c in vars(QtWidgets).values() if hasattr(c, "staticMetaObject"))]
PROPERTIES = {
    meta.property(index).name()
    for meta in (each.staticMetaObject for each in CLASSES)
    for index in range(meta.propertyCount())
}
# A property of some class that the panel does not use, and a method of every widget.
METHODS = {"layout"}


def breaches(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            name = node.func.attr
            literal = node.args[0].value if node.args and isinstance(node.args[0], ast.Constant) else None
            if name in PROPERTIES - METHODS and not (node.args or node.keywords):
                yield f"{name} is a value in PythonQt"
            if name == "property" and literal not in PROPERTIES:
                yield f"there is no property {literal}"
            if name == "connect" and not isinstance(node.args[0], ast.Lambda):
                yield "the bindings pass different arguments to a slot"
        if isinstance(node, ast.Attribute) and ast.unparse(node.value).startswith("Qt."):
            yield "PythonQt has no scoped enums"
        if isinstance(node, ast.Attribute) and node.attr == "QProcess":
            yield "QProcess differs"


def test_the_extension_uses_qt_only_in_ways_that_both_bindings_share():
    assert [(path.name, breach) for path, source in SOURCES.items() for breach in breaches(source)] == []


@pytest.mark.parametrize(
    "line",
    ["edit.text()", "box.count()", "e.property('txet')", "b.connect('clicked()', f)", "Qt.Orientation.X"],
)
def test_the_rules_catch(line):
    assert list(breaches(line))


def test_the_extension_imports_only_what_slicer_brings():
    allowed = {"LocVQALib", "numpy", "slicer", "vtk", *sys.stdlib_module_names}
    for path, source in SOURCES.items():
        nodes = list(ast.walk(ast.parse(source)))
        imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        imported += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        foreign = {name.partition(".")[0] for name in imported} - allowed
        assert foreign == ({"qt", "Qt"} if path.name == "binding.py" else set()), path
