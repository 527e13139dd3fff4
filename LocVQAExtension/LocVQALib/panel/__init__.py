"""The module's panel, written once for PythonQt and Qt.py."""
