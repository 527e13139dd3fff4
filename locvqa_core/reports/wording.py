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


def headline(answer: Answer) -> str:
    """Such as "yes (answered, probability of yes 0.98)". Doubt comes first, so that it is never cut off."""
    if answer.status == Status.DECLINED:
        return "declined"
    probability = probability_text(answer)
    if answer.status == Status.UNSURE:
        return f"unsure, leaning to {answer.text}" + (f" ({probability})" if probability else "")
    return f"{answer.text} (answered, {probability or 'measured'})"


def answer_fields(answer: Answer) -> dict[str, Any]:
    """Everything but the glimpses, under the names that tables and JSON use."""
    return {
        "question": answer.question,
        "status": answer.status.value,
        "answer": answer.text,
        "probability": None if answer.probability is None else round(float(answer.probability), 6),
        "value": None if answer.value is None else float(answer.value),
        "unit": answer.unit,
        "reason": answer.reason,
        "understood_as": answer.understood_as,
        "detail": answer.detail,
        "model": answer.model,
    }
