"""Which stacks a DICOM region file belongs to, in time linear in the number of slices."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pydicom.uid import UID

from locvqa_core.files import sha256_of
from locvqa_core.io.dicom.records import RegionFile, Stack


class Pairing:
    def __init__(self, stacks: Sequence[Stack], region_files: Sequence[RegionFile]) -> None:
        referenced = {uid for file in region_files for uid in file.referenced_instance_uids}
        self._stacks = stacks
        self._by_instance: dict[str, set[int]] = defaultdict(set)
        self._by_series: dict[str, set[int]] = defaultdict(set)
        self._by_frame: dict[str, set[int]] = defaultdict(set)
        for at, stack in enumerate(stacks):
            for uid in referenced.intersection(source.sop_instance_uid for source in stack.slices):
                self._by_instance[uid].add(at)
            if not stack.is_set_aside:
                self._by_series[stack.series_uid].add(at)
            if skip_reason(stack) is None:
                self._by_frame[stack.frame_of_reference_uid].add(at)

    def best(self, file: RegionFile) -> list[Stack]:
        """The firmest link decides, and a weaker one breaks its ties. Several stacks are a true tie."""
        found: set[int] = set()
        for index, uids in (
            (self._by_instance, file.referenced_instance_uids),
            (self._by_series, file.referenced_series_uids),
            (self._by_frame, file.frame_of_reference_uids),
        ):
            if len(found) == 1:
                break
            linked = {at for uid in uids for at in index.get(uid, ())}
            found = (found & linked) or found or linked
        return [self._stacks[at] for at in sorted(found)]


def skip_reason(stack: Stack) -> str | None:
    """Why a stack is not asked about unless a region file refers to it."""
    if stack.kind.is_localizer:
        return "A scout (localizer)."
    is_capture = "Secondary Capture" in UID(stack.kind.sop_class_uid).name and stack.affine is None
    is_screen = stack.kind.is_picture and stack.kind.modality in ("CT", "MR", "PT")
    if stack.is_set_aside or is_capture or is_screen:
        return "A secondary capture, such as a dose report. To ask about it, list it in a manifest."
    return None


def without_copies(files: Sequence[RegionFile]) -> Iterable[RegionFile]:
    """Content settles it, as editors save changed contours under the old UID."""
    uses = Counter(file.sop_instance_uid for file in files)
    distinct: dict[str, RegionFile] = {}
    for file in files:
        uid = file.sop_instance_uid
        distinct.setdefault(uid if uses[uid] == 1 else sha256_of(file.path), file)
    return distinct.values()
