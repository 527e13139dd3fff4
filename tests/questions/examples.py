"""Concepts and shorthand shared by the parser's tests."""

import pytest

from locvqa_core.errors import Declined

ABDOMEN = (
    "spleen",
    "right kidney",
    "left kidney",
    "gallbladder",
    "esophagus",
    "liver",
    "stomach",
    "aorta",
    "inferior vena cava",
    "portal vein and splenic vein",
    "pancreas",
    "right adrenal gland",
    "left adrenal gland",
)


def reason(parser, text):
    with pytest.raises(Declined) as declined:
        parser.parse(text)
    return str(declined.value)


def meaning(parser, text):
    """The Query, or None if the question is declined."""
    try:
        return parser.parse(text)
    except Declined:
        return None
