import numpy as np
import pytest
from sklearn.datasets import load_sample_image

import locvqa_core as lv
from locvqa_core.models.folder import BUNDLED, Model, automatic_names, open_model
from locvqa_core.transforms.axial import AxialView
from locvqa_core.transforms.whole_image import as_picture


@pytest.fixture(scope="module")
def bundled():
    return lv.load("open-questions", "cpu")


def test_it_is_small_and_chosen_only_by_name():
    assert sum(path.stat().st_size for path in (BUNDLED / "open-questions").iterdir()) < 12e6
    assert "open-questions" not in automatic_names()


def test_a_card_that_claims_terabytes_is_refused_before_they_are_allocated():
    model = open_model("open-questions")
    card = model.card.model_copy(update={"pictures": 10**11})
    with pytest.raises(lv.InputError, match="do not fit its card"):
        lv.Engine([Model(card, model.weights)], "cpu").warm_up()


def test_it_reads_a_real_ct_and_does_not_vouch_for_a_diagnosis(bundled, demo_path):
    scan = lv.read_scan(demo_path)
    box = lv.Region.from_box(scan, (150, 245, 0), (175, 270, 0))
    assert bundled.ask(scan, None, "What modality is used to take this image?").text == "ct"
    assert bundled.ask(scan, box, "What is in this region?").text == "liver"
    assert bundled.ask(scan, box, "Is there liver?").understood_as == "Is there liver in this region?"
    answer = bundled.ask(scan, None, "What abnormality is seen in the image?")
    assert answer.status == "unsure" and answer.reason.startswith("Do not rely on this model for a diagnosis")


def test_it_is_never_sure_that_a_large_region_lacks_a_small_organ_that_it_holds(bundled, demo_path):
    ct = lv.read_scan(demo_path)
    picture = as_picture(ct, AxialView.of(ct).slice(0), (-160, 240))
    scan = lv.Scan.from_array(picture[None, ..., 0], is_picture=True)
    question = "Is there spinal cord in this region?"
    holding, beside = (
        bundled.ask(scan, lv.Region.from_box(scan, corner, opposite), question)
        for corner, opposite in [((100, 130, 0), (400, 360, 0)), ((100, 180, 0), (150, 230, 0))]
    )
    assert (holding.text, holding.status) == ("no", "unsure") and "small part" in holding.reason
    assert (beside.text, beside.status) == ("no", "answered")


@pytest.mark.parametrize("is_colour", [True, False])
def test_a_photograph_is_declined(bundled, is_colour):
    photo = load_sample_image("china.jpg")
    scan = lv.Scan.from_array(np.array(photo if is_colour else photo[..., 1])[None], is_picture=True)
    assert bundled.ask(scan, None, "What plane is this?").status == "declined"
