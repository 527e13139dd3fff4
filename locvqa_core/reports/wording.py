"""An answer in words and as plain data, the same wherever it is shown."""

from typing import Any

from locvqa_core.engine.answer import Answer, Status

RESEARCH_ONLY = "For research only; not for diagnosis."


def probability_number(probability: float) -> str:
    """Two decimals, but never a certain-looking 0.00 or 1.00."""
    number = f"{probability:.2f}"
    return {"0.00": "< 0.01", "1.00": "> 0.99"}.get(number, number)


def probability_text(answer: Answer) -> str | None:
    if answer.probability is None:
        return None
    number = probability_number(answer.probability)
    return f"probability of yes {number}" if answer.text in ("yes", "no") else f"probability {number}"


def answer_text(answer: Answer) -> str:
    """Such as "yes, probability of yes 0.98"; empty if declined."""
    return ", ".join(filter(None, [answer.text, probability_text(answer)]))


def headline(answer: Answer) -> str:
    """The status comes first, so that doubt is never cut off."""
    leaning = "leaning to " if answer.status == Status.UNSURE else ""
    return f"{answer.status}: {leaning}{answer_text(answer)}" if answer.text else answer.status.value


def answer_fields(answer: Answer) -> dict[str, Any]:
    """Everything but the glimpses, under the names that tables and JSON use."""
    return {
        "question": answer.question,
        "status": answer.status.value,
        "answer": answer.text,
        "probability": None if answer.probability is None else round(float(answer.probability), 6),
        "value": None if answer.value is None else float(f"{answer.value:.12g}"),
        "unit": answer.unit,
        "reason": answer.reason,
        "understood_as": answer.understood_as,
        "detail": answer.detail,
        "model": answer.model,
    }
