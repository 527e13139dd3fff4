"""Readers for scans and region files."""
