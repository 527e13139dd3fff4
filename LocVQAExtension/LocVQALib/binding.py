"""The one place that chooses Qt's binding: PythonQt inside Slicer, Qt.py anywhere else."""

from typing import Any

try:
    import qt

    QtCore: Any = qt
    QtWidgets: Any = qt
except ImportError:
    import Qt as portable

    QtCore, QtWidgets = portable.QtCore, portable.QtWidgets

Qt = QtCore.Qt


def chosen_path(result: str | tuple[str, str]) -> str:
    """The path from a QFileDialog function. PySide returns the filter with it, and PythonQt does not."""
    return result if isinstance(result, str) else result[0]
