"""`locvqa batch`: questions about every scan under a folder."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from locvqa_core.cli.options import DeviceOption, ModelOption, OverwriteOption, QuestionsOption
from locvqa_core.errors import InputError

if TYPE_CHECKING:
    from collections import Counter

    from locvqa_core.batch.jobs import Settings
    from locvqa_core.batch.output import Output
    from locvqa_core.batch.plan import Filters, Plan

_ERRORS_SHOWN = 10


def _filter(name: str, metavar: str, text: str) -> object:
    return typer.Option(name, metavar=metavar, help=f"{text} May be repeated.", rich_help_panel="Filters")


def batch(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Searched to any depth; never changed.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder for the results.")] = None,
    questions: QuestionsOption = None,
    questions_file: Annotated[
        Path | None, typer.Option("--questions", metavar="FILE", help="Questions, one a line.")
    ] = None,
    manifest: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Columns scan, region, question; replaces the search.")
    ] = None,
    html: Annotated[bool, typer.Option("--html", help="Also write report.html, with overlays.")] = False,
    dicom: Annotated[
        bool, typer.Option("--sr", help="Also write DICOM SR and SEG, which identify the patient.")
    ] = False,
    modality: Annotated[list[str] | None, _filter("--modality", "CODE", "Such as CT.")] = None,
    description: Annotated[
        list[str] | None, _filter("--description", "TEXT", "Part of the series description.")
    ] = None,
    series: Annotated[list[str] | None, _filter("--series", "UID", "A series, or a stack as UID:N.")] = None,
    segment: Annotated[list[str] | None, _filter("--segment", "NAME", "* stands for any text.")] = None,
    min_slices: Annotated[int, typer.Option(min=1, help="Of a DICOM stack.", rich_help_panel="Filters")] = 1,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be asked; write nothing.")
    ] = False,
    workers: Annotated[
        int | None,
        typer.Option(min=0, max=61, help="Local processes. Default: by cores and memory, up to 4."),
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use your Dask cluster.")] = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    overwrite: OverwriteOption = False,
) -> None:
    """Ask about every series under a folder and its regions, and write answers.csv.

    {region} in a question stands for the segment's name. Run the same command again to resume.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Check the path; `locvqa ask` takes a single scan.")
    if out is None and not dry_run:
        raise InputError("There is nowhere to write. Add --out DIR.")
    if workers is not None and scheduler is not None:
        raise InputError("--workers counts local processes, and --scheduler uses none. Give only one.")

    import locvqa_core as lv
    from locvqa_core.batch.jobs import Settings
    from locvqa_core.batch.output import check_output, open_output
    from locvqa_core.batch.plan import Filters

    folder = folder.resolve()
    if out is not None:
        check_output(out, folder, [path for path in (questions_file, manifest) if path], overwrite)
    engine = lv.load(model, device)
    if device.startswith("cuda") and scheduler is None:
        _ = engine.device  # without a GPU, one message rather than an error in every row
    if model is not None and Path(model).is_dir():
        model = str(Path(model).resolve())  # a cluster's workers have their own working folder
    settings = Settings(model, device, engine.fingerprint, tuple(segment or ()), html, dicom)
    filters = Filters(tuple(modality or ()), tuple(description or ()), tuple(series or ()), min_slices)
    plan = _plan(folder, questions or [], questions_file, manifest, filters)
    if dry_run or out is None:
        _print_plan(plan)
        return
    with open_output(out, folder, overwrite) as output:
        counts = _run(plan, settings, output, workers, scheduler)
    raise typer.Exit(1 if counts["error"] else 0)


def _plan(
    folder: Path, texts: list[str], questions_file: Path | None, manifest: Path | None, filters: "Filters"
) -> "Plan":
    from rich.console import Console

    from locvqa_core.batch.manifest import read_manifest
    from locvqa_core.batch.plan import Filters, plan_folder, plan_manifest
    from locvqa_core.batch.question_list import checked_questions, read_questions

    questions = checked_questions([*texts, *(read_questions(questions_file) if questions_file else ())])
    if not questions and manifest is None:
        raise InputError("There is no question. Add --question TEXT or --questions FILE.")
    with Console(stderr=True).status("Reading headers"):
        if manifest is None:
            plan = plan_folder(folder, questions, filters)
        else:
            plan = plan_manifest(read_manifest(manifest, folder, questions), folder, filters)
    if not plan.jobs and not plan.settled:
        if filters != Filters():
            raise InputError("No series passes the filters. `locvqa inspect` lists what the folder holds.")
        raise InputError(
            "The folder holds no DICOM, NIfTI, NRRD, MetaImage, PNG, JPEG or TIFF file. Unpack any archives."
        )
    if plan.ignored_file_count:
        count = plan.ignored_file_count
        typer.echo(f"Other files were ignored ({count}). Pictures beside scans need a --manifest.", err=True)
    return plan


def _print_plan(plan: "Plan") -> None:
    for job in plan.jobs:
        row, stack = job.row(), job.stack
        facts = f" ({row.modality}, slices: {len(stack.slices)})" if stack else ""
        typer.echo(f"ask      {stack.id if stack else row.series}{facts}")
        for request in job.requests:
            about = f"region file {request.region_file.name}" if request.region_file else "whole scan"
            typer.echo(f"           {about}; questions: {len(request.questions)}")
        if job.series and job.series.damaged:
            typer.echo("           will be an error: a slice cannot be read")
    for settled in plan.settled:
        typer.echo(f"{settled.row.status:8} {settled.row.series}: {settled.row.reason}")


def _run(
    plan: "Plan", settings: "Settings", output: "Output", workers: int | None, scheduler: str | None
) -> "Counter[str]":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from locvqa_core.batch.run import all_rows, ask_all, publish

    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as bar:
        task = bar.add_task("Scans", total=len(plan.jobs))
        asked = ask_all(
            plan, settings, output.journal, workers, scheduler, lambda done: bar.update(task, completed=done)
        )
    counts = publish(plan, settings, output)
    for row in islice(
        (row for row in all_rows(plan, output.journal) if row.status == "error"), _ERRORS_SHOWN
    ):
        typer.echo(f"Error: {row.series}: {row.reason}", err=True)
    typer.echo(f"Scans asked about: {asked}; unchanged since the last run: {len(plan.jobs) - asked}.")
    typer.echo(f"Rows in answers.csv: {', '.join(f'{n} {status}' for status, n in sorted(counts.items()))}.")
    typer.echo("key.csv gives each series' files, whose names may identify patients.")
    if settings.dicom:
        typer.echo("The SR and SEG files in sr-and-seg identify the patient, as the scans do.")
        if without := sum(job.stack is None for job in plan.jobs):
            typer.echo(f"Scans that are not DICOM get no SR or SEG ({without}).")
    if output.kept_earlier:
        typer.echo(f"The results that this run replaced are kept in {output.kept_earlier}.")
    return counts
