"""What holds by construction, tried on the bundled model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import locvqa_core as lv
from tests.storage import orders, reorder, stored_as

structures = st.sampled_from(["liver", "spleen", "left kidney", "kidney", "pancreas", "aorta and liver"])
voxels = st.tuples(st.integers(0, 255), st.integers(0, 255), st.integers(0, 2))


def probability(engine, region, structure):
    return engine.ask(region.scan, region, f"Is there {structure} in this region?").probability


@settings(max_examples=10)
@given(orders, voxels, voxels)
def test_storage_order_changes_nothing(engine, volume, order, corner, opposite):
    region, other = lv.Region.from_box(volume, corner, opposite), stored_as(volume, order)
    same_place = lv.Region.from_mask(other, reorder(region.mask, order))
    for question in ("Is there left kidney here?", "What is in this region?", "Which side is this on?"):
        first, second = engine.ask(volume, region, question), engine.ask(other, same_place, question)
        assert first.status != "declined"
        assert (second.text, second.status) == (first.text, first.status)
        assert second.probability == pytest.approx(first.probability, abs=1e-4)
        for mine, theirs in zip(first.glimpses, second.glimpses, strict=True):
            assert np.abs(reorder(mine, order) - theirs)[same_place.mask].max() < 1e-3


@settings(max_examples=100)
@given(structures, voxels, voxels, voxels, voxels)
def test_a_larger_region_never_lowers_the_probability(engine, volume, structure, a, b, c, d):
    small = lv.Region.from_box(volume, a, b)
    large = lv.Region.from_mask(volume, small.mask | lv.Region.from_box(volume, c, d).mask)
    rising = [probability(engine, each, structure) for each in (small, large, lv.Region.whole(volume))]
    assert rising == sorted(rising)


@settings(max_examples=100)
@given(structures, voxels)
def test_a_one_voxel_region_gets_a_probability(engine, volume, structure, voxel):
    assert 0 < probability(engine, lv.Region.from_box(volume, voxel, voxel), structure) < 1


def test_one_voxel_of_liver_is_liver(engine, demo):
    answer = engine.ask(demo, lv.Region.from_box(demo, (160, 255, 0), (160, 255, 0)), "Is there liver here?")
    assert (answer.text, answer.status) == ("yes", "answered")


def test_the_whole_scan_agrees_with_its_slices(engine, volume):
    slices = [lv.Region.from_box(volume, (0, 0, z), (255, 255, z)) for z in range(3)]
    whole = engine.ask(volume, None, "Is there gallbladder in this scan?").probability
    assert whole == max(probability(engine, each, "gallbladder") for each in slices)


def test_the_glimpse_peaks_where_it_says_and_comes_in_equal_pieces(engine, volume):
    region = lv.Region.from_box(volume, (60, 100, 1), (200, 140, 2))
    glimpses = engine.ask(volume, region, "Is there liver here?").glimpses
    whole, (liver,) = glimpses[0], glimpses.maps
    assert whole.shape == volume.shape_zyx and not whole[0].any()
    assert whole[liver.peak_zyx] == whole[region.mask].max() > 0.9
    assert np.array_equal(liver.slice(2), whole[2])
