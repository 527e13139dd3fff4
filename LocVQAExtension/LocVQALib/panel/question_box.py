"""Where the question is typed or picked."""

from collections.abc import Callable

from LocVQALib.binding import Qt, QtCore, QtWidgets
from LocVQALib.panel.widgets import Choice, button, column, line_edit, row


class QuestionBox:
    def __init__(self, ask: Callable[[], None]) -> None:
        self._ask = ask
        self._edit = line_edit("question", "Ask about the region")
        self._edit.returnPressed.connect(lambda *_: ask())
        self._suggestions: list[str] = []
        self._completions = QtCore.QStringListModel(self._edit)
        completer = QtWidgets.QCompleter(self._edit)
        completer.setModel(self._completions)
        completer.setCaseSensitivity(Qt.CaseInsensitive)
        completer.setFilterMode(Qt.MatchContains)
        self._edit.setCompleter(completer)
        self._examples = Choice("suggestions")
        self._examples.widget.activated.connect(lambda *_: self._ask_example())
        self._button = button("ask", "Ask", ask)
        self.widget = column(row(self._edit, self._button, stretch=self._edit), self._examples.widget)

    @property
    def text(self) -> str:
        return self._edit.property("text").strip()

    def refresh(self, suggestions: list[str], has_subject: bool) -> None:
        if suggestions != self._suggestions:
            self._suggestions = suggestions
            self._completions.setStringList(suggestions)
        self._examples.offer([("Suggested questions", ""), *((text, text) for text in suggestions)])
        self._examples.widget.setEnabled(bool(suggestions))
        self._button.setEnabled(has_subject and bool(self.text))

    def clear(self) -> None:
        self._edit.setText("")  # Unlike clear(), this also empties the undo history.

    def _ask_example(self) -> None:
        if question := self._examples.value:
            self._edit.setText(question)
            self._examples.widget.setCurrentIndex(0)
            self._ask()
