"""Fit a model, calibrate it, report on it."""
