"""Training models of open questions."""
