"""Asking a model of open questions."""
