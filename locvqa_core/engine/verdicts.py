"""One function per intent, from a region's evidence to what may be said of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from locvqa_core.engine.pooling import Evidence
from locvqa_core.engine.presence import WEAK, Finding, all_of, any_of, find, negate, unseen_part, untrusted
from locvqa_core.errors import Declined
from locvqa_core.models.card import Calibration
from locvqa_core.questions.query import Intent, Query
from locvqa_core.questions.vocabulary import side_of

NOT_A_DIAGNOSIS = "Naming a structure does not mean that it is normal."
NOTHING_KNOWN = "none of the structures I know"
PARTLY = "The structure is clearly seen in only part of the region."
HAZY = "The region only resembles that structure. It may be something else, such as a mass."
MINOR_SHARE = 0.25
TRACE_SHARE = 0.02
SURE_SHARE = 0.9
WIDE_MM2 = 1600.0
LEAST_SHARPNESS = 0.7
MIDLINE_MM = 15.0
CUT_BODY_MIDLINE_MM = 60.0


@dataclass(frozen=True)
class Verdict:
    """`concepts` are those whose glimpses show the reasoning; `found` is whether any was seen."""

    text: str
    probability: float | None
    doubt: str | None
    concepts: tuple[str, ...] = ()
    found: bool = False
    detail: str | None = None
    percent: float | None = None
    shares: tuple[tuple[str, float], ...] = ()


def judge(evidence: Evidence, query: Query) -> Verdict:
    verdict = _JUDGES[query.intent](evidence, query)
    if not verdict.found:
        return verdict
    detail = " ".join(filter(None, [verdict.detail, NOT_A_DIAGNOSIS]))
    return replace(verdict, detail=detail, doubt=verdict.doubt or query.caveat)


def _presence(evidence: Evidence, query: Query) -> Verdict:
    findings = [any_of([find(evidence, concept) for concept in target.concepts]) for target in query.targets]
    return _yes_or_no(evidence, query, all_of(findings) if query.needs_all else any_of(findings))


def _identity(evidence: Evidence, query: Query) -> Verdict:
    share = evidence.share(_concepts(query))
    finding = _mostly(evidence, _concepts(query))
    if not finding.is_yes and _may_be_all_of(evidence, _concepts(query)):
        finding = replace(finding, doubt=finding.doubt or PARTLY)
    elif finding.is_yes:
        finding = _doubting_haze(evidence, _concepts(query), finding)
    verdict = _yes_or_no(evidence, query, finding)
    return replace(
        verdict, detail=f"{query.targets[0].name.capitalize()} fills about {_percent(share)} of it."
    )


def _share(evidence: Evidence, query: Query) -> Verdict:
    concepts = _concepts(query)
    share, calibration = evidence.share(concepts), _calibration(evidence, concepts)
    probability = calibration.share(evidence.sharpness(concepts))
    doubt = None if probability >= SURE_SHARE else WEAK
    return Verdict(
        _percent(share),
        probability,
        untrusted(evidence, concepts) or doubt or unseen_part(evidence),
        _strongest_first(evidence, concepts),
        found=share >= 0.005,
        detail="The probability is that of the true share lying within 10 points of this.",
        percent=round(100 * share, 1),
    )


def _contents(evidence: Evidence, query: Query) -> Verdict:
    groups = _nameable_groups(evidence)
    shares = {name: evidence.share(concepts) for name, concepts in groups.items()}
    findings = {name: any_of([find(evidence, c) for c in concepts]) for name, concepts in groups.items()}
    seen = sorted((name for name in groups if findings[name].is_yes), key=lambda name: -shares[name])
    named = [name for name in seen if not findings[name].doubt or shares[name] >= MINOR_SHARE]
    possible = [name for name in seen if name not in named]
    listing = ", ".join(f"{name} ({_percent(shares[name], is_present=True)})" for name in named)
    is_minor = _is_mostly_unknown(evidence, sum(shares[name] for name in named))
    if not named:
        text, finding = NOTHING_KNOWN, _nothing_known(evidence)
    elif is_minor and not evidence.is_box and _may_be_all_of(evidence, groups[named[0]]):
        text, finding = listing, replace(findings[named[0]], doubt=PARTLY)
    elif is_minor:
        text = f"mostly {NOTHING_KNOWN}; also {listing}"
        finding = negate(_mostly(evidence, evidence.card.concepts))
    elif (mostly := _mostly(evidence, groups[named[0]])).is_yes and not mostly.doubt:
        text, finding = listing, _doubting_haze(evidence, groups[named[0]], mostly)
    else:
        text, finding = listing, _doubting_haze(evidence, groups[named[0]], findings[named[0]])
    return Verdict(
        text,
        finding.probability,
        finding.doubt or (None if finding.is_yes else WEAK) or unseen_part(evidence),
        tuple(concept for name in named + possible for concept in _strongest_first(evidence, groups[name])),
        found=bool(named),
        detail=f"Possibly also, or bordering it: {', '.join(possible)}." if possible else None,
        shares=tuple((name, shares[name]) for name in named),
    )


def _doubting_haze(evidence: Evidence, concepts: Sequence[str], finding: Finding) -> Finding:
    """A wide organ is seen sharply, and a mass in its place is not. A narrow one is mostly blurred edge."""
    if finding.doubt or evidence.is_box or evidence.mean_area_mm2 < WIDE_MM2:
        return finding
    share = evidence.share(concepts)
    could_be = 1 - 4 * share * (1 - share) < LEAST_SHARPNESS  # which spares measuring a clear organ
    return (
        replace(finding, doubt=HAZY)
        if could_be and evidence.sharpness(concepts) < LEAST_SHARPNESS
        else finding
    )


def _may_be_all_of(evidence: Evidence, concepts: Sequence[str]) -> bool:
    """The model often finds only part of a small structure, which must not disown a correct outline."""
    if evidence.generous_share(concepts) > 0.5:
        return True
    is_something_else = evidence.outlined not in (None, *concepts)
    return (
        not is_something_else
        and evidence.share(concepts) > TRACE_SHARE
        and any(map(evidence.encloses, concepts))
    )


def _nothing_known(evidence: Evidence) -> Finding:
    finding = negate(_mostly(evidence, evidence.card.concepts))
    for concept in evidence.card.concepts:
        each = find(evidence, concept)
        if each.doubt == WEAK and (each.is_yes or evidence.generous_share([concept]) > MINOR_SHARE):
            return replace(finding, doubt=WEAK)
    return finding


def _is_mostly_unknown(evidence: Evidence, named_share: float) -> bool:
    """A drawn shape means the thing inside it, whereas a box is expected to take in fat and air."""
    if evidence.covers_slices or evidence.outlined:
        return False
    return named_share < (MINOR_SHARE if evidence.is_box else 0.5)


def _side(evidence: Evidence, query: Query) -> Verdict:
    concepts = _concepts(query)
    if not concepts:
        return _side_of_midline(evidence)
    findings = {concept: find(evidence, concept) for concept in concepts}
    overall = any_of(list(findings.values()))
    if not overall.is_yes:
        absent = negate(overall)
        return Verdict(f"no {query.targets[0].name} here", absent.probability, absent.doubt, concepts)
    if not all(map(side_of, concepts)):
        verdict = _side_of_midline(evidence)
        doubt = verdict.doubt or overall.doubt or _mostly_doubt(evidence, concepts)
        return replace(verdict, doubt=doubt, concepts=concepts, found=True)
    present = [concept for concept in concepts if findings[concept].is_yes]
    finding = all_of([each if each.is_yes else negate(each) for each in findings.values()])
    text = " and ".join(sorted({str(side_of(concept)) for concept in present}))
    return Verdict(text, finding.probability, finding.doubt, _strongest_first(evidence, concepts), found=True)


def _side_of_midline(evidence: Evidence) -> Verdict:
    """Measured from the body's centre, since the origin of patient coordinates can lie anywhere."""
    if not evidence.card.domain.has_midline or evidence.canvas.view.plane == "sagittal":
        raise Declined("The model's images need not show both sides of the body, so it finds no midline.")
    offsets_mm = evidence.midline_offsets_mm()
    centre_mm = float(offsets_mm.mean())
    margin_mm = CUT_BODY_MIDLINE_MM if any(s.body_is_cut for s in evidence.slices.values()) else MIDLINE_MM
    is_clear = abs(centre_mm) > margin_mm and np.mean(offsets_mm * centre_mm > 0) >= 0.75
    side = "left" if centre_mm > 0 else "right"
    return Verdict(
        side,
        None,
        unseen_part(evidence) if is_clear else "The region lies near or across the midline.",
        detail=f"Its centre is about {abs(centre_mm):.0f} mm to the patient's {side} of the body's centre.",
    )


def _yes_or_no(evidence: Evidence, query: Query, finding: Finding) -> Verdict:
    said = negate(finding) if query.negated else finding
    concepts = _strongest_first(evidence, _concepts(query))
    text = "yes" if said.is_yes else "no"
    return Verdict(text, said.probability, said.doubt, concepts, finding.is_yes, said.remark)


def _mostly(evidence: Evidence, concepts: Sequence[str]) -> Finding:
    calibration = _calibration(evidence, concepts)
    calibrated = calibration.outline_identity if evidence.outlined in concepts else calibration.identity
    probability = calibrated(evidence.share(concepts))
    if doubt := untrusted(evidence, concepts):
        return Finding(probability, doubt)
    if not calibration.identity_band.decides(probability):
        return Finding(probability, WEAK)
    return Finding(probability, unseen_part(evidence))


def _calibration(evidence: Evidence, concepts: Sequence[str]) -> Calibration:
    """That of the head which sees the most here."""
    card = evidence.card
    if not card.earlier:
        return card.calibration
    return card.calibration_of(max(concepts, key=lambda concept: evidence.pool(concept).share))


def _mostly_doubt(evidence: Evidence, concepts: Sequence[str]) -> str | None:
    if evidence.share(concepts) >= 0.5:
        return None
    return "This is the side of the region, most of which is not that structure."


def _nameable_groups(evidence: Evidence) -> dict[str, list[str]]:
    """Without patient orientation, left and right are named as one."""
    groups: dict[str, list[str]] = {}
    for concept in evidence.card.concepts:
        groups.setdefault(evidence.name_of(concept), []).append(concept)
    return groups


def _concepts(query: Query) -> tuple[str, ...]:
    return tuple(dict.fromkeys(concept for target in query.targets for concept in target.concepts))


def _strongest_first(evidence: Evidence, concepts: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(concepts, key=lambda concept: -evidence.pool(concept).peak))


def _percent(share: float, is_present: bool = False) -> str:
    return "under 1%" if share < 0.005 and (is_present or share > 0.0005) else f"{share:.0%}"


_JUDGES: dict[Intent, Callable[[Evidence, Query], Verdict]] = {
    Intent.PRESENCE: _presence,
    Intent.IDENTITY: _identity,
    Intent.SHARE: _share,
    Intent.CONTENTS: _contents,
    Intent.SIDE: _side,
}
