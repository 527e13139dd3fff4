"""Each scan goes to the bundled model that knows its kind, and to no other."""

import numpy as np
import pytest
from skimage import data

import locvqa_core as lv
from locvqa_core.models.folder import BUNDLED

DISC = (190, 600, 0), (280, 700, 0)


def picture(pixels):
    return lv.Scan.from_array(pixels[None], is_picture=True)


@pytest.fixture(scope="module")
def retina():
    """scikit-image's CC0 photograph of a healthy eye, from another camera than the training images."""
    return picture(data.retina())


def test_a_fundus_photograph_is_answered_by_the_fundus_model(engine, retina):
    regions = [lv.Region.from_box(retina, *DISC), lv.Region.from_box(retina, (900, 500, 0), (1100, 900, 0))]
    answers = [engine.ask(retina, region, "Is there optic disc here?") for region in regions]
    assert [(a.model, a.status, a.text) for a in answers] == [
        ("fundus", "answered", t) for t in ("yes", "no")
    ]
    assert engine.ask(retina, None, "Are there hard exudates in this image?").status == "declined"


def test_a_refusal_comes_from_the_model_that_suits_the_image(engine, retina, demo_path):
    ct = lv.read_scan(demo_path)
    for scan, question, model in [
        (retina, "Is there liver here?", "fundus"),
        (ct, "Is there optic disc here?", "abdomen-ct"),
        (picture(data.immunohistochemistry()), "What is in this region?", "fundus"),
        (picture(np.asarray(data.retina()[..., 1])), "Is there optic disc here?", "abdomen-ct"),
    ]:
        answer = engine.ask(scan, lv.Region.from_box(scan, (200, 200, 0), (260, 260, 0)), question)
        assert (answer.status, answer.model) == ("declined", model)
    assert not any("liver" in text or "volume" in text for text in engine.suggestions(retina))


def test_the_fundus_model_is_small():
    assert sum(path.stat().st_size for path in (BUNDLED / "fundus").iterdir()) <= 5e6
