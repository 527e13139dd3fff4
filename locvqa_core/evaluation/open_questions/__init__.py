"""Scoring answers to open questions."""
