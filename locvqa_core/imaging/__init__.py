"""Scans, regions and their geometry."""
