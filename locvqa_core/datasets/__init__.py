"""Labelled data: formats, splits and the feature cache."""
