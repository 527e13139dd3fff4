# The control that sees only the question. See docs/open-questions.md.
kind: open-questions
name: question-only
design:
  name: question-only
  members: 1
epochs: 6
