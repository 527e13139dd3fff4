"""The evaluation protocol, its metrics and its controls."""
