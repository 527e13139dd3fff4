"""What the bundled model says of images and tissue that it never learned.

python -m benchmarks.declining SLAKE_FOLDER SARCOMA_FOLDER BTCV_FOLDER
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom.data import get_testdata_file
from scipy import ndimage

import locvqa_core as lv
from locvqa_core.datasets.cases import LabelledScan
from locvqa_core.datasets.formats import read_dataset
from locvqa_core.models.folder import open_model
from locvqa_core.transforms.tiles import cut

QUESTION = "Is there liver in this region?"
FOREIGN_DICOM = (
    "693_UNCR.dcm",
    "eCT_Supplemental.dcm",
    "MR2_UNCR.dcm",
    "MR-SIEMENS-DICOM-WithOverlays.dcm",
    "RG1_UNCR.dcm",
    "RG3_UNCR.dcm",
    "US1_UNCR.dcm",
    "OBXXXX1A.dcm",
    "JPEG2000_UNC.dcm",
    "mlut_18.dcm",
    "vlut_04.dcm",
)


def images(slake: Path) -> Iterator[tuple[str, lv.Scan]]:
    for name in FOREIGN_DICOM:
        scan = lv.read_scan(str(get_testdata_file(name)))
        yield "pydicom-data, foreign", scan
        yield "the same without a modality tag", replace(scan, modality=None, inverted=False)
    records = [
        r for file in ("train", "validate", "test") for r in json.loads((slake / f"{file}.json").read_bytes())
    ]
    for name, record in {r["img_name"]: r for r in records if r["q_lang"] == "en"}.items():
        place = record["location"].split("_")[0].lower()
        yield f"SLAKE, {record['modality']}, {place}", lv.read_scan(slake / "imgs" / name)


def grafted(mass: LabelledScan, host: LabelledScan, random: np.random.Generator) -> lv.Region:
    """A mass's largest slice, laid over unlabelled tissue deep in an abdominal slice."""
    source = int(mass.labels.sum(axis=(1, 2)).argmax())
    zoom = np.array(mass.scan.spacing_mm[1::-1], float) / np.array(host.scan.spacing_mm[1::-1], float)
    values, mask = (ndimage.zoom(each[source], zoom, order=0) for each in (mass.scan.array, mass.labels))
    z = random.choice(np.flatnonzero(host.labels.any(axis=(1, 2))))
    image = host.scan.array[z].copy()
    body = ndimage.binary_erosion(ndimage.binary_fill_holes(image > -120), iterations=12)
    free = body & ~ndimage.binary_dilation(host.labels[z] > 0, iterations=2)
    centre = random.choice(np.argwhere(ndimage.binary_erosion(free, iterations=8)))
    corner = tuple(np.array(ndimage.center_of_mass(mask), int) - centre)
    placed = free & (cut(mask, corner, image.shape) > 0)
    image[placed] = cut(values, corner, image.shape)[placed]
    return lv.Region.from_mask(lv.Scan.from_array(image[None], host.scan.affine), placed)


def naming(engine: lv.Engine, mass: lv.Region) -> str:
    contents = engine.ask(mass.scan, mass, "What is in this region?")
    if contents.status != "answered":
        return str(contents.status)
    concepts = open_model(str(contents.model)).card.concepts
    is_named = str(contents.text).startswith(concepts) or any(
        (answer.text, answer.status) == ("yes", "answered")
        for answer in (engine.ask(mass.scan, mass, f"Is this {concept}?") for concept in concepts)
    )
    return "named as an organ" if is_named else "none of the structures"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slake", type=Path)
    parser.add_argument("sarcoma", type=Path, help="CT with masses, in the Decathlon layout")
    parser.add_argument("btcv", type=Path, help="labelled abdominal CT, likewise")
    options, engine = parser.parse_args(), lv.load()
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for group, scan in images(options.slake):
        tallies[group][str(engine.ask(scan, None, QUESTION).status)] += 1
    sarcoma, random = read_dataset(options.sarcoma), np.random.default_rng(0)
    hosts = [case.read() for case in read_dataset(options.btcv).test]
    for mass in (case.read() for case in sarcoma.training + sarcoma.test):
        tallies["Sarcoma masses"][naming(engine, lv.Region.from_mask(mass.scan, mass.labels))] += 1
        tallies["Grafted into abdomens"].update(naming(engine, grafted(mass, host, random)) for host in hosts)
    for group, tally in sorted(tallies.items()):
        print(f"{group} ({tally.total()}): {dict(tally)}")


if __name__ == "__main__":
    main()
