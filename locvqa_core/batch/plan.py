"""Deciding from headers alone what a batch will ask."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from locvqa_core.batch.jobs import Input, Job, Request, Settled
from locvqa_core.batch.manifest import Entry
from locvqa_core.batch.output import is_output
from locvqa_core.batch.privacy import Redactor, coded
from locvqa_core.errors import InputError
from locvqa_core.io.dicom.headers import read_header
from locvqa_core.io.dicom.listing import list_dicom
from locvqa_core.io.dicom.pairing import Pairing, skip_reason, without_copies
from locvqa_core.io.dicom.reader import choose_stack
from locvqa_core.io.dicom.records import Listing, Match, RegionFile, Series, Stack
from locvqa_core.io.formats import Format, format_by_name, format_of
from locvqa_core.reports.tables import ERROR, SKIPPED, Row

_VOLUMES = (Format.NIFTI, Format.NRRD, Format.METAIMAGE)
_BY_FRAME_ALONE = "The region file does not name this series; they share a frame of reference."


@dataclass(frozen=True)
class Filters:
    """A DICOM stack must pass each filter that is set. Files of other formats have no such facts."""

    modalities: tuple[str, ...] = ()
    descriptions: tuple[str, ...] = ()
    series: tuple[str, ...] = ()
    min_slices: int = 1

    def passes(self, series: Series, stack: Stack) -> bool:
        return (
            (not self.modalities or stack.kind.modality in {code.upper() for code in self.modalities})
            and any(part.casefold() in series.description.casefold() for part in self.descriptions or [""])
            and (not self.series or not {series.uid, stack.id, str(series.number)}.isdisjoint(self.series))
            and len(stack.slices) >= self.min_slices
        )

    def passes_file(self, name: str) -> bool:
        return not (self.modalities or self.descriptions) and (not self.series or name in self.series)


@dataclass(frozen=True)
class Plan:
    """`ignored_file_count` counts the files that are no medical images, and so get no row."""

    jobs: list[Job]
    settled: list[Settled]
    ignored_file_count: int = 0


def plan_folder(folder: Path, questions: tuple[str, ...], filters: Filters) -> Plan:
    listing = list_dicom(folder, is_output)
    items = [*_dicom_items(listing, folder, questions, filters), *_non_images(listing, folder, filters)]
    # Beside scans, pictures are a viewer's icons and thumbnails.
    has_scans = listing.series or any(format_by_name(path) in _VOLUMES for path in listing.other_files)
    formats = _VOLUMES if has_scans else (Format.PICTURE,)
    others = [_other_item(path, folder, questions, formats) for path in listing.other_files]
    items += [item for item in others if item and filters.passes_file(_name(item))]
    return _plan(items, others.count(None))


def plan_manifest(entries: Sequence[Entry], folder: Path, filters: Filters) -> Plan:
    listing_of = lru_cache(maxsize=64)(lambda path: list_dicom(path, is_output))
    region_input = cache(lambda path: _region_input(path, folder))
    items: list[Job | Settled] = []
    jobs: dict[str, tuple[Job, int, dict[tuple[Path | None, str | None], list[str]]]] = {}
    for entry in entries:
        try:
            if format_of(entry.scan) is Format.DICOM:
                series, stack = choose_stack(listing_of(entry.scan), entry.series)
                job, passes = _stack_job(series, stack, ()), filters.passes(series, stack)
            else:
                job = Job(coded(entry.scan, folder), ())
                passes = filters.passes_file(job.scan.name)
        except (InputError, OSError) as error:
            reason = Redactor().reason(error).replace("with --series", "in the manifest's 'series' column")
            items.append(_settled(coded(entry.scan, folder), ERROR, f"Manifest line {entry.line}: {reason}"))
            continue
        if passes:
            *_, asked = jobs.setdefault(job.slot, (job, entry.line, defaultdict(list)))
            asked[entry.region, entry.segment] += entry.questions
    uses = Counter(job.stack.id for job, _, _ in jobs.values() if job.stack)
    for job, line, asked in jobs.values():
        if job.series and job.stack and uses[job.stack.id] > 1:
            # Images of one series, listed file by file, would share a name and an SR file.
            stack = replace(job.stack, id=f"{job.stack.id}:line{line}")
            job = replace(job, series=replace(job.series, stacks=(stack,)))
        requests = tuple(
            Request(tuple(dict.fromkeys(questions)), region_input(path) if path else None, segment)
            for (path, segment), questions in asked.items()
        )
        items.append(replace(job, requests=requests))
    return _plan(items)


def _dicom_items(
    listing: Listing, folder: Path, questions: tuple[str, ...], filters: Filters
) -> Iterator[Job | Settled]:
    stacks, wanted = [], set()
    for series in listing.series:
        for stack, parts in _as_asked(series):
            stacks.append((series, stack))
            if any(filters.passes(series, part) for part in (stack, *parts)):
                wanted.add(stack.id)
    # Pairing sees every stack: a filter must not hand an MR's contours to the CT beside it.
    pairing = Pairing([stack for _, stack in stacks], listing.region_files)
    requests = defaultdict(list)
    for file in without_copies(listing.region_files):
        source, best = _region_input(file.path, folder, file), pairing.best(file)
        fits = [stack for stack in best if stack.id in wanted]
        if len(fits) == 1:
            note = _BY_FRAME_ALONE if file.match(fits[0]) == Match.FRAME_OF_REFERENCE else None
            requests[fits[0].id].append(Request(questions, source, note=note))
        elif fits or not best:
            row = Row(file.series_uid or source.name, modality=file.modality, region_source=source.name)
            yield Settled(source, replace(row, reason=_unpaired(fits, listing)))
    for series, stack in stacks:
        if stack.id in wanted:
            job = _stack_job(series, stack, tuple(requests.get(stack.id, [Request(questions)])))
            reason = None if stack.id in requests else skip_reason(stack)
            yield Settled(job.scan, job.row(status=SKIPPED, reason=reason)) if reason else job


def _as_asked(series: Series) -> Iterator[tuple[Stack, tuple[Stack, ...]]]:
    """Each stack with its parts. The runs around an unreadable slice fail as one, for one reason."""
    joined = series.main_stacks if series.damaged else ()
    if joined:
        slices = tuple(source for stack in joined for source in stack.slices)
        yield replace(joined[0], id=series.uid, label="", slices=slices), joined
    yield from ((stack, ()) for stack in series.stacks if stack.is_set_aside or not joined)


def _unpaired(fits: Sequence[Stack], listing: Listing) -> str:
    if not fits:
        return "The region file belongs to no series in the folder. Add the series that it was drawn on."
    names = ", ".join(stack.id for stack in fits[:5]) + (", ..." if len(fits) > 5 else "")
    uids = {stack.series_uid for stack in fits}
    cause = next((series.ambiguity for series in listing.series if {series.uid} == uids), None)
    because = f", as its series has {cause}" if cause else ""
    return (
        f"The region file fits {len(fits)} series or stacks equally ({names}){because}. "
        "Choose one with a filter such as --series, or pair them in a manifest."
    )


def _non_images(listing: Listing, folder: Path, filters: Filters) -> Iterator[Settled]:
    documents = defaultdict(list)
    for document in listing.documents:
        name = document.series_uid or coded(document.path, folder).name
        if filters.passes_file(name) and "Directory" not in document.sop_class_name:  # a DICOMDIR is no input
            documents[name, document.sop_class_name].append(document.path)
    for (uid, kind), paths in documents.items():
        yield _settled(Input(uid, tuple(paths)), SKIPPED, f"Not an image to ask about: {kind}.")
    for file in listing.damaged:
        source = Input(file.series_uid, (file.path,)) if file.series_uid else coded(file.path, folder)
        yield _settled(source, ERROR, file.cause)


def _other_item(
    path: Path, folder: Path, questions: tuple[str, ...], formats: tuple[Format, ...]
) -> Job | Settled | None:
    name = path.name.lower()
    if name.endswith((".seg.nrrd", ".mrk.json")):
        reason = "A region file with no DICOM references. Pair it with its scan in a manifest."
        return _settled(coded(path, folder), SKIPPED, reason)
    if name.endswith(".dcm"):
        return _settled(
            coded(path, folder), ERROR, "The file is named .dcm, but is not DICOM. Copy it again."
        )
    if format_by_name(path) in formats and not name.endswith(".img"):  # that is read through its .hdr
        return Job(coded(path, folder), (Request(questions),), may_be_label_map=True)
    return None


def _stack_job(series: Series, stack: Stack, requests: tuple[Request, ...]) -> Job:
    files = dict.fromkeys(source.path for source in stack.slices)
    places = tuple(files if len(files) == 1 else dict.fromkeys(file.parent for file in files))
    scan = Input(series.uid, places + tuple(file.path for file in series.damaged), series.description)
    return Job(scan, requests, replace(series, stacks=(stack,)))


def _region_input(path: Path, folder: Path, known: RegionFile | None = None) -> Input:
    header: object = known
    with suppress(OSError):
        header = header or (read_header(path) if path.is_file() else None)
    if isinstance(header, RegionFile) and header.sop_instance_uid:
        return Input(header.sop_instance_uid, (path,))
    return coded(path, folder)


def _settled(source: Input, status: str, reason: str) -> Settled:
    return Settled(source, Row(source.name, status=status, reason=reason))


def _name(item: Job | Settled) -> str:
    return (item.scan if isinstance(item, Job) else item.input).name


def _plan(items: Sequence[Job | Settled], ignored_file_count: int = 0) -> Plan:
    jobs = [item for item in items if isinstance(item, Job)]
    return Plan(jobs, [item for item in items if isinstance(item, Settled)], ignored_file_count)
