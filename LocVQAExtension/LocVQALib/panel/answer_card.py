"""One answer, with all that is needed to judge it."""

from LocVQALib.answer import Answer
from LocVQALib.binding import QtWidgets
from LocVQALib.inquiry import Inquiry
from LocVQALib.panel.widgets import column, label, named, row, show_text

# None is green or red: "answered" does not mean "normal".
STATUS_COLOURS = {"answered": "#1f5fa8", "unsure": "#9a5b00", "declined": "#5f6368"}
BADGE = "color: white; border-radius: 4px; padding: 3px 8px;"


def headline(answer: Answer) -> str:
    """An unsure answer never stands without that word."""
    if answer.text is None:
        return "No answer"
    return f"unsure, leaning to {answer.text}" if answer.status == "unsure" else answer.text


class AnswerCard:
    def __init__(self) -> None:
        self._message = label("message")
        self._text = label("answer", style="font-size: 16pt; font-weight: bold;")
        self._status = label("status")
        self._status.setWordWrap(False)
        self._status.setMinimumWidth(0)
        self._status.setSizePolicy(QtWidgets.QSizePolicy.Fixed, QtWidgets.QSizePolicy.Fixed)
        self._lines = {
            name: label(name) for name in ("probability", "reason", "understood", "detail", "source")
        }
        self._body = column(row(self._text, self._status, stretch=self._text), *self._lines.values())
        self._shown: tuple[Answer | None, str] | None = None
        self.widget = named("card", QtWidgets.QFrame())
        self.widget.setFrameShape(QtWidgets.QFrame.StyledPanel)
        self.widget.setMinimumHeight(150)  # The Segment Editor below should not jump with every stroke.
        layout = QtWidgets.QVBoxLayout(self.widget)
        layout.addWidget(self._message)
        layout.addWidget(self._body)
        layout.addStretch(1)

    def show_message(self, message: str) -> None:
        self._show(None, "")
        show_text(self._message, message)

    def show_answer(self, answer: Answer, inquiry: Inquiry) -> None:
        model = f"Model: {answer.model}" if answer.model else "No model used"
        self._show(answer, f"Region: {inquiry.region_name} · Volume: {inquiry.volume.GetName()} · {model}")
        show_text(self._message, None)

    def _show(self, answer: Answer | None, source: str) -> None:
        if self._shown == (answer, source):
            return
        self._shown = answer, source
        self._body.setVisible(answer is not None)
        if answer is None:
            for each in (self._text, self._status, *self._lines.values()):
                each.setText("")
            return
        self._text.setText(headline(answer))
        self._status.setText(answer.status)
        self._status.setStyleSheet(f"background: {STATUS_COLOURS[answer.status]}; {BADGE}")
        texts = {
            "probability": answer.probability_text and f"Probability: {answer.probability_text}",
            "reason": answer.reason,
            "understood": answer.understood_as and f"Understood as: {answer.understood_as}",
            "detail": answer.full_detail,
            "source": source,
        }
        for name, text in texts.items():
            show_text(self._lines[name], text)
