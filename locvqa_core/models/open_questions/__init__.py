"""The second paper: answers to open questions, in words."""
