"""VQA-Med's run file: `image|answer`, a line for each question, in the questions' order."""

from pathlib import Path
from statistics import fmean

from locvqa_core.datasets.open_questions.items import checked_answers
from locvqa_core.datasets.open_questions.vqa_med import accepted_answers, read_rows
from locvqa_core.errors import InputError
from locvqa_core.evaluation.open_questions.scores import accuracy, bleu


def run_line(image: str, answer: str) -> str:
    return f"{image}|{answer.replace('|', ' ')}\n"  # the format has no quoting


def score_run(run: Path, reference: Path) -> dict[str, float]:
    """As the challenge did, it refuses a run whose images are not the reference's, in its order."""
    said = read_rows(run, (2,), "image|answer")
    known = read_rows(reference, (2, 3, 4), "image|answer, with or without a category and question between")
    if all(fields[-1].endswith("?") for _, fields in known):
        raise InputError(f"{reference} holds questions, not answers. Name the file of reference answers.")
    for (where, (image, _)), (_, (expected, *_)) in zip(said, known, strict=False):
        if image != expected:
            raise InputError(
                f"{where} is about {image[:40]!r}, not {expected[:40]!r}. Keep the reference's order."
            )
    if len(said) != len(known):
        raise InputError(f"{run} has {len(said):,} answers for {len(known):,} questions. Give one for each.")
    pairs = [
        ("".join(checked_answers([answer], where)), accepted_answers(fields[-1], there) or ("",))
        for (where, (_, answer)), (there, fields) in zip(said, known, strict=True)
    ]
    return {
        "questions": len(pairs),
        "accuracy": round(fmean(accuracy(*pair) for pair in pairs), 4),
        "bleu": round(fmean(bleu(*pair) for pair in pairs), 4),
    }
