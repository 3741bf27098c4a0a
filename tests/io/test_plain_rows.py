"""The compiled parser, against Python's float and against the reader without it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sklearn_faultdiag.io import read_recording
from sklearn_faultdiag.io._text import parser
from sklearn_faultdiag.io._text.layout import Layout
from sklearn_faultdiag.io._text.plain_rows import parse_blocks

from .test_tables import SAME_TABLE, SAMPLES


def parse(text, kinds=("number",), separator=","):
    layout = Layout(0, 0, separator, ".", True, list(kinds), [], [], [], [])
    ((_, _, columns),) = parse_blocks([(0, memoryview(text.encode()))], layout)
    return columns


@pytest.mark.parametrize("form", ["", ".6f", ".18e", ".16E", "+.9g", ".0f"])
def test_numbers_are_rounded_as_python_rounds_them(form):
    rng = np.random.default_rng(0)
    values = rng.normal(size=50_000) * 10.0 ** rng.integers(-40, 12, 50_000)
    cells = [format(value, form) for value in values.tolist()]
    assert_array_equal(parse("\n".join(cells)), [list(map(float, cells))])


@given(
    st.from_regex(
        r"[-+]?[0-9]{0,22}\.?[0-9]{0,22}([eE][-+]?[0-9]{0,4})?", fullmatch=True
    )
)
def test_a_cell_is_read_exactly_or_left_alone(cell):
    columns = parse(f"{cell},1", ["number"] * 2)
    assert columns is None or columns[0, 0] == float(cell)


@pytest.mark.parametrize(
    "row",
    [
        "1,a",
        "1,a,2,3",
        "1,a,",
        '1,"a,2',
        "1,a,2x",
        "1,a,1e",
        "1,a,.",
        "1,a,1 2",
        "1,a,-",
    ],
)
def test_other_rows_are_left_alone(row):
    kinds = ["number", "text", "number"]
    assert parse("1,a,2\r\n\r\n 3 ,,4", kinds).tolist() == [[1, 3], [2, 4]]
    assert parse(f"1,a,2\n{row}\n", kinds) is None


def test_a_tie_is_left_alone():
    assert parse(str(2**53 + 1)) is None


@pytest.mark.parametrize("name", SAME_TABLE)
def test_every_form_of_table_reads_the_same(tmp_path, monkeypatch, name):
    monkeypatch.setattr(parser, "_COMPILED_BYTES", 0)
    monkeypatch.setattr(parser, "_COMPILED_BLOCK_BYTES", 500)
    text = SAME_TABLE[name]
    (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert_array_equal(read_recording(tmp_path / "a.csv").data, SAMPLES)


@given(
    st.text('0123456789.,-+eE \t\r\n"x', min_size=1, max_size=40),
    st.lists(st.sampled_from(["number", "text"]), max_size=2),
    st.sampled_from(",\t "),
)
def test_any_text_is_split_as_python_splits_it_or_left_alone(text, kinds, separator):
    kinds = ["number", *kinds]
    if (columns := parse(text, kinds, separator)) is not None:
        lines = [line for line in text.splitlines() if line]
        rows = [line.split(separator.strip(" ") or None) for line in lines]
        numbers = [i for i, kind in enumerate(kinds) if kind == "number"]
        assert columns.tolist() == [[float(row[i]) for row in rows] for i in numbers]
