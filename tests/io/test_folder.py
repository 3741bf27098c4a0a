import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import wavfile

from sklearn_faultdiag.io import load_folder

pytest.importorskip("pyarrow")


def noise(seed, n_times=40_000):
    return np.random.default_rng(seed).normal(size=n_times)


def write(folder, name, samples, fs=8000, header="x"):
    path = folder / name
    path.parent.mkdir(exist_ok=True, parents=True)
    if path.suffix == ".wav":
        wavfile.write(path, fs, samples)
    elif path.suffix == ".npy":
        np.save(path, samples)
    else:
        np.savetxt(path, samples, "%.5f", ",", header=f"fs: {fs}\n{header}")


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(["good/a", "good/b", "worn/c", "worn/old/d"]):
        write(tmp_path, f"{name}.wav", noise(seed))
    return tmp_path


def kinds(dataset):
    return [finding.kind for finding in dataset.findings]


def test_subfolders_are_classes(folder, capsys):
    dataset = load_folder(folder, verbose=1)
    assert dataset.data.shape == (36, 1, 4096)
    assert_array_equal(dataset.data[28, 0], noise(3)[4096:8192])
    assert_array_equal(dataset.target, np.repeat(["good", "worn"], 18))
    assert_array_equal(dataset.groups, np.repeat(range(4), 9))
    assert (dataset.fs, dataset.skipped, dataset.findings) == (8000, [], [])
    assert np.isnan(dataset.speed).all()
    assert "4/4" in capsys.readouterr().err


def test_unrelated_files_are_passed_over_and_listed(folder):
    strays = {
        "good/README.txt": b"Recorded at 8000 Hz.\n",
        "good/._a.wav": b"\0\5",
        "good/what we did.txt": b"1. new bearing\n2. more grease\n3. new belt\n",
        "worn/notes.txt": "worn".encode("utf-16"),
        "worn/parts.csv": b"part,maker\nbearing,Acme\n",
        "worn/rig.png": b"\x89PNG",
        "loose.wav": b"",
    }
    for name, content in strays.items():
        (folder / name).write_bytes(content)
    dataset = load_folder(folder, fs=8000)
    assert [path for path, _ in dataset.skipped] == sorted(
        str(folder / n) for n in strays
    )
    assert len(dataset.files) == 4


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("run.wav", b"RIFF"),
        ("run.txt", b""),
        ("run.csv", b"time,x\n"),
        ("run.txt", b"1.5\n2.5\noops\n3.5\n"),
    ],
)
def test_damaged_recording_is_an_error(folder, name, content):
    (folder / "worn" / name).write_bytes(content)
    with pytest.raises(ValueError, match=name):
        load_folder(folder, fs=8000)


def test_no_recordings(tmp_path):
    with pytest.raises(ValueError, match="one subfolder for each class"):
        load_folder(tmp_path)
    with pytest.raises(FileNotFoundError):
        load_folder(tmp_path / "absent")


@pytest.mark.parametrize(
    ("n_times", "window"), [(20_000, 1024), (1000, 256), (100, 64)]
)
def test_window_follows_short_recordings(tmp_path, n_times, window):
    write(tmp_path, "a/a.wav", noise(0, n_times))
    write(tmp_path, "b/b.wav", noise(1, n_times))
    assert load_folder(tmp_path).window == window
    with pytest.raises(ValueError, match=r"'a' has no window.*--window"):
        load_folder(tmp_path, window=30_000)


def test_short_files_get_several_windows_each(tmp_path):
    for k in range(34):
        write(tmp_path, f"{'ab'[k % 2]}/{k}.wav", noise(k, 3000))
    assert load_folder(tmp_path).window == 512


def test_one_stub_is_reported_and_leaves_the_window(folder):
    write(folder, "good/stub.wav", noise(9, 300))
    dataset = load_folder(folder)
    assert (dataset.window, kinds(dataset), len(dataset.skipped)) == (
        4096,
        ["dropped"],
        1,
    )


def test_mixed_rates(folder):
    tone = np.sin(2 * np.pi * 7000 / 16_000 * np.arange(80_000))
    write(folder, "good/b.wav", tone + 1e-3 * noise(5, 80_000), fs=16_000)
    write(folder, "worn/c.wav", noise(6, 80_000), fs=16_000)
    dataset = load_folder(folder)
    assert (dataset.fs, set(kinds(dataset))) == (8000, {"rate"})
    assert dataset.data[dataset.recording == 1][1:].std() < 2e-3
    write(folder, "good/a.wav", noise(7, 80_000), fs=16_000)
    write(folder, "worn/c.wav", noise(8))
    with pytest.warns(UserWarning, match="rate predicts the label"):
        load_folder(folder)


def test_bit_depths_share_one_scale(tmp_path):
    for seed, (dtype, scale) in enumerate([("i2", 2**15), ("i4", 2**31), ("f4", 1)]):
        write(tmp_path, f"{dtype}/a.wav", (0.1 * scale * noise(seed)).astype(dtype))
    dataset = load_folder(tmp_path)
    levels = [dataset.data[dataset.recording == i].std() for i in range(3)]
    assert_allclose(np.divide(levels, dataset.full_scale), 0.1, rtol=0.02)


@pytest.mark.parametrize(
    ("name", "samples"),
    [("e.wav", noise(0)), ("e.csv", 3 * noise(0)), ("e.wav", noise(0)[12_345:])],
    ids=["copy", "rounded and scaled", "excerpt"],
)
def test_duplicates_share_a_group(folder, name, samples):
    write(folder, f"worn/{name}", samples)
    dataset = load_folder(folder)
    (finding,) = dataset.findings
    assert finding.kind == "duplicate"
    assert "a.wav" in finding.message
    assert "labels differ" in finding.message
    assert set(dataset.recording[dataset.groups == 0]) == {0, 3}


def test_recordings_of_one_tone_are_not_duplicates(tmp_path):
    for seed in range(3):
        tone = np.sin(0.3 * np.arange(40_000)) + 0.01 * noise(seed)
        write(tmp_path, f"a/{seed}.wav", tone)
    assert load_folder(tmp_path).findings == []


def test_quality_is_checked(folder):
    write(folder, "good/a.wav", noise(0).clip(-1, 1))
    write(folder, "worn/c.wav", np.zeros(40_000))
    assert kinds(load_folder(folder)) == ["clipping", "dead", "dropped"]


def test_a_dead_sensor_is_not_trained_on_unless_it_is_a_class(folder):
    write(folder, "good/a.wav", np.r_[noise(0, 8192), np.zeros(30_000)])
    write(folder, "good/dead.wav", np.zeros(40_000))
    write(folder, "off/e.wav", np.zeros(80_000))
    dataset = load_folder(folder, window=4096)
    assert np.bincount(dataset.recording).tolist() == [2, 9, 19, 9, 9]
    assert [path for path, _ in dataset.skipped] == [str(folder / "good/dead.wav")]
    assert set(dataset.target[dataset.data.std(axis=(1, 2)) == 0]) == {"off"}


def test_a_slow_log_does_not_set_the_rate(folder):
    write(folder, "good/temperature.csv", noise(9, 600), fs="1 Hz")
    dataset = load_folder(folder)
    assert (dataset.fs, len(dataset.files), kinds(dataset)) == (8000, 4, ["dropped"])


def test_channels_are_matched_by_name(tmp_path):
    x, y = noise(0, 2000), noise(1, 2000)
    write(tmp_path, "a/1.csv", np.c_[x, y], header="x,y")
    write(tmp_path, "b/2.csv", np.c_[5 + y, -x][::-1], header="Y,X")
    dataset = load_folder(tmp_path)
    assert (dataset.channel_names, kinds(dataset)) == (["x", "y"], ["channels"])
    assert dataset.data[-1].mean(axis=1).round().tolist() == [0, 5]
    write(tmp_path, "b/3.csv", noise(2, 2000), header="x")
    with pytest.raises(ValueError, match=r"3\.csv has the channels"):
        load_folder(tmp_path)
    assert load_folder(tmp_path, channels="x").data.shape[1] == 1


SLOW = "800 to 802 rpm"
MANIFESTS = [
    "path,label,unit,rate,speed\nr/a.npy,good,P1,8000,1500\nr/b.npy,worn,P1,8000,\n"
    "r/c.npy,worn,P2,8000,1450.5\n",
    "\ufeffRig list;;;;\r\n\r\nSpeed (rpm);File ;LABEL;Unit;Rate (kHz)\r\n"
    "1500;r\\a.npy;good ;P1;8\r\n;;;;\r\n-;r\\b.npy;worn;p1;8,0\r\n"
    "1450,5;r\\c.npy;Worn;P2;8000 Hz",
    'path\tlabel\tunit\tfs\trpm\t\nr/a.npy\tgood\t1\t"8,000"\t1 500\t\n'
    "r/b.npy\tworn\t1\t8e3\nr/c.npy\tworn\t\t8 kHz\t1,450.5\n",
]


@pytest.fixture
def listed(tmp_path):
    for seed, name in enumerate("abcd"):
        write(tmp_path, f"r/{name}.npy", noise(seed))
    return tmp_path


@pytest.mark.parametrize("text", MANIFESTS)
def test_manifest(listed, text):
    (listed / "manifest.csv").write_bytes(text.encode())
    dataset = load_folder(listed, window=40_000)
    assert dataset.target.tolist() == ["good", "worn", "worn"]
    assert (dataset.groups.tolist(), dataset.fs) == ([0, 0, 1], 8000)
    assert_array_equal(dataset.speed, [1500, np.nan, 1450.5])
    assert dataset.skipped == [(str(listed / "r/d.npy"), "not in the manifest")]
    assert load_folder(listed / "manifest.csv").files == dataset.files


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("label", "name", "columns path and label"),
        ("b.npy", "e.npy", "line 3 lists 'r/e.npy'"),
        ("good", "", "line 2 has no label"),
        ("8000", "8.000", "line 2 has the rate '8.000'"),
        ("1450.5", "1450,5", "line 4 has more fields"),
    ],
)
def test_manifest_errors(listed, old, new, cause):
    (listed / "manifest.csv").write_text(MANIFESTS[0].replace(old, new))
    with pytest.raises(ValueError, match=f"manifest.csv: .*{cause}"):
        load_folder(listed)


@pytest.mark.parametrize(
    ("units", "speeds", "groups", "conditions"),
    [
        (
            "PQPQ",
            [800, 999, 802, ""],
            [0, 1, 0, 1],
            f"{SLOW},999 rpm,{SLOW},not stated",
        ),
        ("PQP-", [800, 801, "", ""], [0, 1, 0, 2], "P,Q,P,not stated"),
        ("PPPP", [""] * 4, [0, 1, 2, 3], None),
    ],
)
def test_groups_and_conditions(listed, units, speeds, groups, conditions):
    rows = zip("abcd", "0011", units, speeds, strict=True)
    lines = ["r/{}.npy,{},{},{}".format(*row) for row in rows]
    (listed / "manifest.csv").write_text("\n".join(["path,label,unit,speed", *lines]))
    dataset = load_folder(listed, window=40_000, fs=8000)
    assert dataset.groups.tolist() == groups
    assert kinds(dataset) == ([] if units == "PQPQ" else ["groups"])
    found = dataset.conditions
    assert conditions == (None if found is None else ",".join(found))


def test_uestc_folder(real_data):
    dataset = load_folder(real_data("uestc"))
    assert (dataset.data.shape, dataset.fs) == ((1024, 1, 4096), 20_000)
    assert (set(dataset.target), len(set(dataset.groups))) == (set("BINO"), 16)


def test_units_of_one_quantity_are_converted(tmp_path):
    for seed, (name, size) in enumerate([("m/s2", 1), ("m/s^2", 1), ("g", 9.80665)]):
        write(tmp_path, f"{seed}/a.csv", noise(seed, 5000) / size, header=f"x ({name})")
    dataset = load_folder(tmp_path, window=5000)
    assert_allclose(dataset.data[2, 0], noise(2, 5000), atol=1e-4)
    assert (dataset.channel_units, "unit" in kinds(dataset)) == (["m/s2"], True)
    write(tmp_path, "0/b.csv", noise(3, 5000), header="x")
    with pytest.raises(ValueError, match=r"b\.csv states no unit"):
        load_folder(tmp_path)
    write(tmp_path, "0/b.csv", noise(3, 5000), header="x (mm/s)")
    with pytest.raises(ValueError, match=r"b\.csv.*mm/s \(velocity\) cannot be"):
        load_folder(tmp_path)
    assert load_folder(tmp_path, unit="Pa").channel_units == ["Pa"]


@pytest.mark.parametrize("column", ["signal_unit", "Units", "unit"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_manifest_gives_units(listed, column, encoding):
    text = f"path,label,{column}\nr/a.npy,ok,m/s²\nr/b.npy,usé,m/s²\nr/c.npy,usé,g\n"
    (listed / "manifest.csv").write_text(text, encoding=encoding)
    dataset = load_folder(listed, window=40_000, fs=8000)
    assert_allclose(dataset.data[:, 0], [noise(0), noise(1), 9.80665 * noise(2)])
    assert (dataset.units, dataset.target[-1]) == ([None] * 3, "usé")


def test_an_open_quote_in_a_manifest_loses_no_file(listed):
    text = 'path,label,note\nr/a.npy,good,"new\nr/b.npy,worn,\nr/c.npy,worn,\n'
    (listed / "manifest.csv").write_text(text)
    with pytest.raises(ValueError, match="quote"):
        load_folder(listed, fs=8000)


def test_tables_of_any_extension_are_recordings_and_other_text_is_not(folder):
    openpyxl = pytest.importorskip("openpyxl")
    for seed, name in enumerate(["good/2004.02.12.10.32.39", "worn/run.log"], 7):
        np.savetxt(folder / name, noise(seed), "%.3f")
    (folder / "good/daq.log").write_text("2024-01-01 12:00:00 saved block 3\n" * 99)
    (folder / "good/values.json").write_text("[\n" + "1.5,\n" * 99 + "2]")
    book = openpyxl.Workbook()
    book.active.append(["bearing", 6205])
    book.save(folder / "worn/parts.xlsx")
    dataset = load_folder(folder, fs=8000)
    assert (len(dataset.files), len(dataset.skipped)) == (6, 3)


def test_a_folder_without_subfolders_needs_a_label(folder):
    with pytest.raises(ValueError, match="If all of them are healthy"):
        load_folder(folder / "good")
    assert set(load_folder(folder / "good", label="new").target) == {"new"}
    assert set(load_folder(folder, label="new").target) == {"good", "worn"}
