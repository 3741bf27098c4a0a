import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sklearn_faultdiag.io import read_recording
from sklearn_faultdiag.io._text import parser as _table

pytest.importorskip("pyarrow")

SAMPLES = np.random.default_rng(0).normal(size=(2, 300)).round(5)
ROWS = [f"{i / 2000:.4f},{x},{y}" for i, (x, y) in enumerate(SAMPLES.T)]
CLEAN = "\n".join(["time,x,y", *ROWS, ""])
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_recording(path, **options)

    return read_text


def lines(pattern, header="time,x,y", rows=ROWS):
    cells = (row.split(",") for row in rows)
    body = [pattern.format(*row, i=i) for i, row in enumerate(cells)]
    return "\n".join([header, *body, ""])


SAME_TABLE = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "spaces and decimal commas": EUROPEAN.replace(";", " "),
    "quoted decimal commas": '"'
    + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "aligned": lines("{:>9} {:>12} {:>12} ", "  Time (s)   x   y"),
    "bars": CLEAN.replace(",", " | "),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.encode("utf-16"),
    "capitals": CLEAN.replace("time", "TIME "),
    "title": "Pump 3, run 12,,\nOperator: Ann\n\n" + CLEAN,
    "numeric settings": "gain,range,bits\n1.5,10,16\n\n" + CLEAN,
    "units": CLEAN.replace("y\n", "y\ns,g,m/s2\n"),
    "groups above names": "Clock,Sensor,\n" + CLEAN,
    "index": lines("{i},{},{},{}", ",time,x,y"),
    "row names": lines('"{i}",{},{},{}', '"time","x","y"'),
    "printed frame": lines("{i:<4}{:>9}{:>12}{:>12}", "   time   x   y"),
    "index saved twice": lines("{i},{i},{},{},{}", ",Unnamed: 0,time,x,y"),
    "wrapping counter": "\n".join(
        ["seq,time,x,y", *(f"{i % 128},{row}" for i, row in enumerate(ROWS))]
    ),
    "time last": lines("{1},{2},{0}", "x,y,time"),
    "labels": lines("{},{},{},worn,3", "time,x,y,note,label"),
    "empty rows": CLEAN.replace("\n0.01", "\n\n,,\n  \n0.01") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "footer": CLEAN + "Mean,0.1,0.2\nEnd of data\n",
    "comments": "# " + CLEAN.replace("\n0.0100", "\n# paused\n0.0100"),
    "repeated header": CLEAN.replace("\n0.0100", "\ntime,x,y\n0.0100"),
    "typographic minus": CLEAN.replace(",-", ",\N{MINUS SIGN}"),
    "one line per channel": "\n".join(
        map(",".join, zip(*(line.split(",") for line in CLEAN.split()), strict=True))
    ),
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_table_as_people_save_it(read, text):
    recording = read(text)
    assert_array_equal(recording.data, SAMPLES)
    assert (recording.fs, recording.channel_names) == (2000, ["x", "y"])
    assert len(recording.gaps) == 0


@pytest.mark.parametrize(
    ("pattern", "header", "n_channels"),
    [
        ("{},{},{}", "", 2),
        ("{i},{1},{2}", "", 2),
        ("{1},{2}", "A title,", 2),
        ("{1},{2}", "0,1", 2),
        ("{i},{1},{2}", ",0,1", 2),
        ("{1}", "", 1),
    ],
)
def test_nameless_columns(read, pattern, header, n_channels):
    samples = SAMPLES / 3
    rows = [f"{i / 2000},{x},{y}" for i, (x, y) in enumerate(samples.T)]
    recording = read(lines(pattern, header, rows), fs=2000)
    assert_array_equal(recording.data, samples[:n_channels])
    assert recording.channel_names == ["0", "1"][:n_channels]


@pytest.mark.parametrize("header", ["", "x\n", "Acceleration, g\n"])
def test_one_column_of_decimal_commas(read, header):
    text = "\n".join(f"{x:.5f}".replace(".", ",") for x in SAMPLES[0])
    assert_array_equal(read(header + text, fs=1).data, SAMPLES[:1])


@pytest.mark.parametrize(
    ("pattern", "title", "n_channels"), [("{1},{2}", "101,102", 2), ("{1}", "5000", 1)]
)
def test_numbers_above_the_table_are_no_samples(read, pattern, title, n_channels):
    assert_array_equal(read(lines(pattern, title), fs=1).data, SAMPLES[:n_channels])


@pytest.mark.parametrize("line", ["Data rate: 115200 bps", "FS: 200 g"])
def test_other_rates_are_not_the_sampling_rate(read, line):
    with pytest.raises(ValueError, match="states no sampling rate"):
        read(f"{line}\n" + lines("{1},{2}", "x,y"))


def test_channels_that_take_turns_are_refused(read):
    with pytest.raises(ValueError, match=r"take turns .* 'axis'"):
        read(lines("{0},X,{1}\n{0},Y,{2}", "time,axis,value"))


@pytest.mark.parametrize(("last", "dtype"), [(7, np.float32), (0.1, np.float64)])
def test_large_table_of_short_numbers_is_narrow_if_exact(
    read, monkeypatch, last, dtype
):
    monkeypatch.setattr(_table, "_BLOCK_BYTES", 200)
    samples = [*np.random.default_rng(0).integers(10, size=999).tolist(), last]
    data = read("\n".join(map(str, samples)), fs=1).data
    assert (data.dtype, data.tolist()) == (dtype, [samples])


def test_lone_column_under_a_title(read):
    recording = read(lines("{1}", "Export v2.1\na\n(g)"), fs=1)
    assert_array_equal(recording.data, SAMPLES[:1])
    assert recording.channel_names == ["a"]


def test_names_with_colons_keep_the_time_unit(read):
    assert read(lines("{},{},{}", "Time (ms),Ch 1: X,Ch 2: Y")).fs == 2e6


def test_whole_numbers(read):
    assert read("a,b\n7,12\n3,45\n5,18", fs=1).data.tolist() == [
        [7, 3, 5],
        [12, 45, 18],
    ]
    assert read("7,12\n3,-4\n5,18", fs=1).data.tolist() == [[7, 3, 5], [12, -4, 18]]


def test_grouped_thousands(read):
    assert read("x;y\n1.234,5;2\n0,5;1 000,25\n", fs=1).data.tolist() == [
        [1234.5, 0.5],
        [2, 1000.25],
    ]


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#DIV/0!"])
@pytest.mark.parametrize("row", [0, 150, 299])
def test_missing_cell_keeps_its_place(read, cell, row):
    rows, expected = ROWS.copy(), SAMPLES.copy()
    rows[row], expected[1, row] = f"{rows[row].rpartition(',')[0]},{cell}", np.nan
    assert_array_equal(read("\n".join(["time,x,y", *rows])).data, expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("7,12\n3,45\n5,18", "one decimal number or two whole"),
        ("a\tb\n1,234\t7\n987\t2\n", "may group thousands"),
        ("a;b\n1.234;7\n987;2\n", "may group thousands"),
        (EUROPEAN.replace(";", ","), "both its separator and its decimal mark"),
        (CLEAN.replace(",0.12573,", ",oops,"), "line 2 has 'oops' in column 'x'"),
        (CLEAN.replace("\n0.0100,", "\n0.0100,?"), "line 22 .* column 'x'"),
        ("x\nabout 1.5\n2.5\n0.5\n1.5\n", "line 2 has 'about 1.5'"),
        (CLEAN + "0.1500,0.3", "line 302 has 2 field"),
        (CLEAN.encode().replace(b"7", b"\0"), "binary or damaged"),
        ("time,x,y\n", "no table of numbers"),
        (CLEAN.replace("time", "Frequency (Hz)"), "spectrum"),
        ("\n".join(["time,x,y", *ROWS[::-1]]), "backwards"),
    ],
    ids=lambda value: value[:30],
)
def test_ambiguous_or_damaged_table_names_the_cause(read, text, cause):
    with pytest.raises(ValueError, match=f"table.csv: .*{cause}"):
        read(text, fs=2000)


def test_blocks_join_and_errors_count_lines_across_them(read, monkeypatch):
    monkeypatch.setattr(_table, "_BLOCK_BYTES", 2000)
    monkeypatch.setattr(_table, "_REPAIR_BYTES", 100)
    # Long rows first, so that the estimate of the number of rows is too low.
    padded = [row + " " * 80 for row in ROWS[:30]] + ROWS[30:200] + [" "] + ROWS[200:]
    text = "\r\n".join(["time,x,y", *padded])
    assert_array_equal(read(text).data, SAMPLES)
    with pytest.raises(ValueError, match="line 253 "):
        read(text.replace("\n0.1250,", "\n0.1250,x"))


@pytest.mark.parametrize(
    "statement",
    [
        "Sample rate: 25600",
        "# fs = 25,600 Hz",
        "Sampling frequency (kHz),25.6",
        "SampleRate,25600,25600",
        "# Config: data_rate = 25.6 kHz, filter = 488 Hz",
        "dt: 39.0625 us",
    ],
)
def test_rate_stated_above_the_table(read, statement):
    recording = read(f"{statement}\nSpeed: 1797 rpm\n" + lines("{1},{2}", "x,y"))
    assert (recording.fs, recording.speed) == (25600, 1797)
    assert_array_equal(recording.data, SAMPLES)


def test_rate_and_speed_columns(read):
    recording = read(lines("{1},{2},8000,1500", "DE_time,FE_time,fs,RPM"))
    assert (recording.fs, recording.speed) == (8000, 1500)
    assert recording.channel_names == ["DE_time", "FE_time"]


def test_header_and_times_that_disagree_give_no_rate(read):
    with pytest.raises(ValueError, match="states 1000 Hz, but its times give 2000"):
        read("fs: 1000 Hz\n" + CLEAN.replace("time", "time_s"))


@pytest.mark.parametrize("channels", ["Y", 1, -1, "1", ["y (g)"]])
def test_channel_by_name_or_index(read, channels):
    assert_array_equal(read(CLEAN, channels=channels).data, SAMPLES[1:])


@pytest.mark.parametrize("channels", ["z", 2, "time"])
def test_unknown_channel_lists_the_others(read, channels):
    with pytest.raises(ValueError, match=r"no channel .*0 'x', 1 'y'"):
        read(CLEAN, channels=channels)


@settings(max_examples=max(200, settings.default.max_examples))
@given(st.data())
def test_any_saved_form_gives_the_samples(tmp_path_factory, data):
    def pick(*options):
        return data.draw(st.sampled_from(options))

    rng = np.random.default_rng(pick(*range(100)))
    n_channels, n_times = pick(1, 2, 5), pick(20, 70, 900)
    form, scale = pick((".6f", 1), (".8e", 1e-4), ("", 1e3), (".2f", 30), (".4f", 1))
    samples = scale * rng.normal(size=(n_channels, n_times))
    columns = [[format(x, form) for x in row] for row in samples.tolist()]
    expected = np.array(columns, float)
    names, units = [f"acc{i}" for i in range(n_channels)], ["g"] * n_channels
    has_header, has_time = pick(True, False), pick(True, False)
    if has_time:
        columns.insert(0, [f"{i / 5000:.6f}" for i in range(n_times)])
        names, units = [pick("t", "Time", "ZEIT[s]"), *names], ["s", *units]
    if pick(True, False):
        columns.insert(0, [str(i) for i in range(n_times)])
        names, units = [pick("Nr", "index"), *names], ["-", *units]
    separator, decimal = pick(",.", ";,", ";.", "\t.", "\t,", " .", " ,", "|.")
    rows = [
        [c.replace(".", decimal) for c in row] for row in zip(*columns, strict=True)
    ]
    if has_header:
        rows = [names, *pick([], [units]), *rows]
    quote, pad, end = pick("", '"'), pick("", " "), pick("", separator)
    end = end if len(columns) > 1 else ""
    text = [(separator + pad).join(quote + c + quote for c in r) + end for r in rows]
    for _ in range(pick(0, 3)):
        text.insert(rng.integers(len(text)), pick("", end * len(columns)))
    text = (
        pick(
            [],
            ["Vibration of the pump on test rig B today", ""],
            ["# Date: 2024-05-01"],
        )
        + text
        + pick([], [""])
    )
    path = tmp_path_factory.mktemp("table") / "table.txt"
    path.write_bytes(
        pick("\n", "\r\n", "\r").join(text).encode(pick("utf-8", "utf-8-sig"))
    )

    try:
        recording = read_recording(path, fs=None if has_time else 7)
    except ValueError as error:
        # One nameless column of decimal commas may be two of whole numbers.
        assert (len(columns), decimal, has_header) == (1, ",", False), error
        assert "one decimal number or two" in str(error)
    else:
        assert_array_equal(recording.data, expected)
        assert recording.fs == (5000 if has_time else 7)


@settings(max_examples=max(200, settings.default.max_examples))
@given(st.text('0123456789.,;-e:\t "#\n\rtx', max_size=120))
def test_any_text_is_read_or_refused_in_our_words(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    path.write_bytes(text.encode())
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* gives its own rate")
            recording = read_recording(path, fs=7)
    except ValueError as error:
        assert str(path) in str(error)
        assert error.__cause__ is None
    else:
        assert len(recording.data) == len(recording.channel_names) > 0
        assert 0 < recording.fs < np.inf
