"""Compiling the kernels before they are needed."""

import numpy as np

from streammine.formats.scanning.cells import CellFinder
from streammine.formats.scanning.digests import digest_bytes
from streammine.formats.scanning.json_values import ArrayOf, Matches, Scalar
from streammine.formats.scanning.text import padded


def warm_up() -> None:
    text = padded([b"1,tea\n2,jam\n"])
    CellFinder(",", 2, [0, 1]).find(text, 1, len(text))
    Matches(ArrayOf((Scalar(0),)), text, np.array([0]), np.array([5]))
    digest_bytes(text, np.arange(2))
