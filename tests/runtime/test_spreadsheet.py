import csv

import pytest

from streammine.output.spreadsheet import rows_as_csv


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("=A1", "'=A1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@home", "'@home"),
        (" =A1", "' =A1"),
        ("\t=A1", "\t'=A1"),
        ("tea;=A1", "tea;'=A1"),
        (("=A1", "jam"), "'=A1 + jam"),
        ('2% "milk", semi-skimmed', '2% "milk", semi-skimmed'),
        (-0.5, "-0.5"),
        (None, ""),
    ],
)
def test_text_stays_text_and_numbers_stay_numbers(value, cell):
    _mark, _header, line = rows_as_csv(["value", "count"], [[value, 1]])
    assert list(csv.reader([line])) == [[cell, "1"]]
