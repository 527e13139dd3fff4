"""From a question's text to a Query."""
