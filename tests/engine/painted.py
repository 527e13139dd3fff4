"""An engine whose network reads its glimpses off the image, so that tests can paint the evidence."""

import threading

import numpy as np

import locvqa_core as lv
from locvqa_core.engine.glimpse_answerer import GlimpseAnswerer
from locvqa_core.models.card import Backbone, Band, Calibration, Card, Domain, Sigmoid, Source
from locvqa_core.models.folder import Model
from locvqa_core.models.looking import Network
from locvqa_core.transforms.preprocessing import Preprocessing

FAT_HU, FOREIGN_HU = -100, 275
# A structure's HU, and the logit that it gives its concept.
LIVER, LEFT_KIDNEY, RIGHT_KIDNEY, FAINT_LIVER = 0, 60, 120, 180
PAINTS = {LIVER: (0, 6.0), LEFT_KIDNEY: (1, 6.0), RIGHT_KIDNEY: (2, 6.0), FAINT_LIVER: (0, -0.7)}
CONCEPTS = ("liver", "left kidney", "right kidney")
BAND = Band(low=0.15, high=0.85)
CARD = Card(
    name="painted",
    description="painted CT",
    concepts=CONCEPTS,
    preprocessing=Preprocessing(mm_per_pixel=2, tile_pixels=112),
    backbone=Backbone(),
    domain=Domain(modality="CT", min_extent_mm=100, max_pixel_mm=4, max_distance=1, max_picture_distance=1),
    calibration=Calibration(
        presence=dict.fromkeys(CONCEPTS, Sigmoid()),
        presence_band=BAND,
        neighbour_limit=0.45,
        identity_band=BAND,
    ),
    data=Source(),
)


class PaintReader(Network):
    tiles_seen, lock = 0, threading.Lock()

    def look(self, tiles):
        with self.lock:
            self.tiles_seen += len(tiles)
        tiles_hu = tiles * 400 - 125
        logits = np.full((len(tiles), len(CONCEPTS), *tiles.shape[1:]), -20, np.float32)
        for paint_hu, (concept, logit) in PAINTS.items():
            logits[:, concept][np.abs(tiles_hu - paint_hu) < 1] = logit
        return logits, np.where(tiles_hu.max(axis=(1, 2)) > FOREIGN_HU - 1, 2.0, 0.5)


def painted_engine(monkeypatch):
    network = PaintReader()
    monkeypatch.setattr(GlimpseAnswerer, "network", network)
    return lv.Engine([Model(CARD, {})]), network


def fat(slices=1, rows=100, columns=100):
    return np.full((slices, rows, columns), FAT_HU, np.float32)


def scan_of(voxels, spacing_mm=(2, 2, 5), **facts):
    return lv.Scan.from_array(voxels, np.diag([*spacing_mm, 1.0]), **facts)
