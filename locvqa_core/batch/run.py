"""Carrying out a plan, and writing its results."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from locvqa_core.batch import output
from locvqa_core.batch.asking import run_job
from locvqa_core.batch.jobs import Result, Settings
from locvqa_core.batch.journal import Journal
from locvqa_core.batch.plan import Plan
from locvqa_core.batch.workers import default_worker_count, run_locally, run_on_cluster
from locvqa_core.reports.tables import Row, write_answers_csv, write_answers_jsonl, write_csv

_KEY_COLUMNS = ("series", "stack", "path", "description")
_CRASHED = "The worker died on this scan, again and again. It is damaged, or needs more memory than is free."


def ask_all(
    plan: Plan,
    settings: Settings,
    journal: Journal,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int], None] = lambda done: None,
) -> int:
    """Run the jobs that the journal lacks, and return their number."""
    # Taken before any file is read, so that one that changes during the run is asked about again.
    fingerprints = {job.slot: job.fingerprint(settings) for job in plan.jobs}
    jobs = [job for job in plan.jobs if not journal.is_done(job.slot, fingerprints[job.slot])]
    progress(len(plan.jobs) - len(jobs))
    work = partial(run_job, settings)
    if scheduler is not None and jobs:
        results = run_on_cluster(work, jobs, scheduler)
    else:
        results = run_locally(work, jobs, default_worker_count(len(jobs)) if workers is None else workers)
    with closing(results):
        for done, (job, result) in enumerate(results, len(plan.jobs) - len(jobs) + 1):
            journal.record(
                job.slot, fingerprints[job.slot], result or Result([(job.row(reason=_CRASHED), None)])
            )
            progress(done)
    return len(jobs)


def all_rows(plan: Plan, journal: Journal) -> Iterator[Row]:
    """In the plan's order, whichever job finished first."""
    for job in plan.jobs:
        yield from journal.rows(job.slot)
    yield from (settled.row for settled in plan.settled)


def publish(plan: Plan, settings: Settings, out: output.Output) -> Counter[str]:
    """Write every output from the journal, and count the rows by status."""
    journal = out.journal
    counts = Counter(row.status for row in all_rows(plan, journal))
    out.stage(output.KEY, lambda path: write_csv(path, _KEY_COLUMNS, _key(plan)))
    out.stage(output.JSONL, lambda path: write_answers_jsonl(path, all_rows(plan, journal)))
    out.stage(output.CSV, lambda path: write_answers_csv(path, all_rows(plan, journal)))
    if settings.html:
        from locvqa_core.reports.html import write_html

        out.stage(output.HTML, lambda path: write_html(path, _illustrated_rows(plan, journal), counts))
    for job in plan.jobs:
        for name, content in journal.files(job.slot):
            out.stage(f"{output.DICOM}/{name}", partial(Path.write_bytes, data=content))
    out.publish()
    return counts


def _illustrated_rows(plan: Plan, journal: Journal) -> Iterator[tuple[Row, bytes | None]]:
    for job in plan.jobs:
        yield from zip(journal.rows(job.slot), journal.pictures(job.slot), strict=True)
    yield from ((settled.row, None) for settled in plan.settled)


def _key(plan: Plan) -> list[tuple[str, str | None, str, str]]:
    inputs = [(job.scan, job.row().stack) for job in plan.jobs]
    inputs += [(region_file, None) for job in plan.jobs for region_file in job.inputs[1:]]
    inputs += [(settled.input, settled.row.stack) for settled in plan.settled]
    rows = ((each.name, stack, str(path), each.description) for each, stack in inputs for path in each.paths)
    return list(dict.fromkeys(rows))
