"""Each reader beside the library under it, and the steps from a file to windows."""

import functools
import tempfile
from pathlib import Path

import h5py
import lvm_read
import matio
import nptdms
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pyuff
import soundfile
from python_calamine import CalamineWorkbook
from scipy.io import loadmat, savemat, wavfile
from scipy.signal import resample_poly

from sklearn_faultdiag.io import (
    Recording,
    check_quality,
    cut_windows,
    load_folder,
    read_recording,
)

from . import harness

FS = 20_000


def write_rows(file, columns, delimiter):
    table = pa.table({str(i): column for i, column in enumerate(columns)})
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
    pyarrow.csv.write_csv(table, file, options)


def write_csv(path, x):
    with path.open("wb") as file:
        file.write(b"time,x\n")
        write_rows(file, [np.arange(len(x)) / FS, x], ",")


def write_lvm(path, x):
    with path.open("wb") as file:
        file.write(
            b"LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tOne\n\t\n"
            b"Channels\t1\t\nDelta_X\t5E-5\t\nX_Value\tx\tComment\n"
        )
        write_rows(file, [np.arange(len(x)) / FS, x], "\t")


def write_mat73(path, x):
    with h5py.File(path, "w", userblock_size=512) as root:
        root["x"], root["fs"] = x[np.newaxis], [[FS]]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3")


def read_hdf5(path):
    with h5py.File(path) as root:
        return {name: root[name][()] for name in root}["x"]


def write_hdf5(path, x):
    with h5py.File(path, "w") as root:
        root["x"], root["fs"] = x, FS


def write_timetable(path, x):
    times = np.arange(len(x)) * np.timedelta64(10**9 // FS, "ns")
    table = pd.DataFrame({"x": x}, np.datetime64("2024-01-01", "ns") + times)
    matio.save_to_mat(path, {"T": table}, version="v7", do_compression=False)


def write_xlsx(path, x):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["time", "x"])
    for i, value in enumerate(x.tolist()):
        sheet.append([i / FS, value])
    book.save(path)


def read_xlsx(path):
    with CalamineWorkbook.from_path(path) as book:
        rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    return np.array([row[1] for row in rows[1:]])


def write_parquet(path, x):
    pyarrow.parquet.write_table(
        pa.table({"time": np.arange(len(x)) / FS, "x": x}), path
    )


def write_tdms(path, x):
    with nptdms.TdmsWriter(path) as writer:
        for part in np.array_split(x, 1 + len(x) // 100_000):
            properties = {"wf_increment": 1 / FS}
            writer.write_segment([nptdms.ChannelObject("run", "x", part, properties)])


def write_uff(path, x):
    fields = "func_type rsp_node rsp_dir ref_node ref_dir abscissa_spacing binary"
    function = pyuff.prepare_58(
        **dict.fromkeys(fields.split(), 1),
        abscissa_spec_data_type=17,
        ordinate_spec_data_type=12,
        orddenom_spec_data_type=0,
        data=x,
        x=np.arange(len(x)) / FS,
    )
    path.unlink(missing_ok=True)  # pyuff's "overwrite" loses a binary set's header.
    pyuff.UFF(str(path)).write_sets(function, "add")


def read_npz(path):
    with np.load(path) as archive:
        return dict(archive)["x"]


# For each format: a file name, a writer, and the peers, its own library first.
FORMATS = {
    "CSV": (
        "a.csv",
        write_csv,
        {
            "pyarrow": lambda path: pyarrow.csv.read_csv(path)["x"].to_numpy(),
            "pandas": lambda path: pd.read_csv(path)["x"].to_numpy(),
        },
    ),
    "MAT 5": (
        "a.mat",
        lambda path, x: savemat(path, {"x": x, "fs": FS}),
        {"SciPy": lambda path: loadmat(path)["x"]},
    ),
    "MAT 7.3": ("b.mat", write_mat73, {"h5py": read_hdf5}),
    "MAT timetable": (
        "c.mat",
        write_timetable,
        {"mat-io": lambda path: matio.load_from_mat(path)["T"]["x"].to_numpy()},
    ),
    "HDF5": ("a.h5", write_hdf5, {"h5py": read_hdf5}),
    "XLSX": ("a.xlsx", write_xlsx, {"calamine": read_xlsx}),
    "Parquet": (
        "a.parquet",
        write_parquet,
        {"pyarrow": lambda path: pyarrow.parquet.read_table(path)["x"].to_numpy()},
    ),
    "FLAC": (
        "a.flac",
        lambda path, x: soundfile.write(path, (3000 * x).astype(np.int16), FS),
        {"soundfile": lambda path: soundfile.read(path, dtype="int16")[0]},
    ),
    "WAV": (
        "a.wav",
        lambda path, x: wavfile.write(path, FS, (3000 * x).astype(np.int16)),
        {"SciPy": lambda path: wavfile.read(path)[1]},
    ),
    "NPY": ("a.npy", np.save, {"NumPy": np.load}),
    "NPZ": ("a.npz", lambda path, x: np.savez(path, x=x, fs=FS), {"NumPy": read_npz}),
    "TDMS": (
        "a.tdms",
        write_tdms,
        {"npTDMS": lambda path: nptdms.TdmsFile.read(path)["run"]["x"][:]},
    ),
    "LVM": (
        "a.lvm",
        write_lvm,
        {"lvm_read": lambda path: lvm_read.read(path, False, False)[0]["data"][:, 1]},
    ),
    "UFF": (
        "a.uff",
        write_uff,
        {"pyuff": lambda path: pyuff.UFF(str(path)).read_sets()["data"]},
    ),
}


def noise(n_times, seed=0):
    return np.random.default_rng(seed).normal(size=n_times).round(6)


def reading_speed():
    """Time each reader and its library on one file, which is in the system's cache.

    The target, 0.67, is 1.5 times the library's own time. Ours also finds the layout,
    the rate and the units, a fixed cost that shows on small files.
    """
    with tempfile.TemporaryDirectory() as folder:
        for name, (file_name, write, peers) in FORMATS.items():
            path = Path(folder, file_name)
            ours = functools.partial(read_recording, path, fs=FS)
            # A sheet holds a million rows at most.
            for n_times in (20_000, 250_000, 2_000_000)[: 2 if name == "XLSX" else 3]:
                write(path, noise(n_times))
                for peer_name, peer in peers.items():
                    np.testing.assert_allclose(ours().data[0], peer(path).ravel())
                    yield harness.compare(
                        f"{name}, {n_times:,} samples",
                        ours,
                        peer_name,
                        functools.partial(peer, path),
                        target=0.67
                        if peer_name != "pandas"
                        else 1
                        if n_times > 10**6
                        else None,
                        budget=0.15,
                    )
        yield from awkward_tables(Path(folder, "a.csv"))


def awkward_tables(path):
    wide = pd.DataFrame(noise((20_000, 200))).add_prefix("channel ")
    holed = pd.DataFrame(noise((250_000, 2)), columns=["x", "y"])
    holed.loc[::500, "y"] = np.nan
    for name, table in ("200 columns of 20,000", wide), ("250,000, some n/a", holed):
        table.to_csv(path, index=False, na_rep="n/a")
        np.testing.assert_allclose(read_recording(path, fs=FS).data.T, table)
        yield harness.compare(
            f"CSV, {name}",
            functools.partial(read_recording, path, fs=FS),
            "pandas",
            functools.partial(pd.read_csv, path),
        )


def numpy_checks(x):
    return np.isfinite(x).all(), x.std(), (x == x.max()).sum(), (x == x.min()).sum()


def numpy_folder(folder):
    signals = [loadmat(path)["x"].ravel() for path in sorted(folder.glob("*/*.mat"))]
    for x in signals:
        numpy_checks(x)
    return np.concatenate([x.reshape(-1, 1, 4096) for x in signals])


def preparing_speed():
    for n_times in 20_000, 2_000_000:
        x = noise(n_times)
        recording = Recording(x[np.newaxis], FS, ["x"])
        yield harness.compare(
            f"check_quality, {n_times:,} samples",
            functools.partial(check_quality, recording),
            "NumPy",
            functools.partial(numpy_checks, x),
            note="The peer only counts extremes",
            budget=0.15,
        )
        yield harness.compare(
            f"cut_windows to half the rate, {n_times:,} samples",
            functools.partial(cut_windows, recording, 4096, fs=FS / 2),
            "SciPy",
            functools.partial(resample_poly, x, 1, 2),
            note="The peer only resamples, with a shorter filter",
            budget=0.15,
        )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for i in range(16):
            (folder / str(i % 4)).mkdir(exist_ok=True)
            savemat(folder / f"{i % 4}/{i}.mat", {"x": noise(2**18, i), "fs": FS})
        np.testing.assert_array_equal(load_folder(folder).data, numpy_folder(folder))
        yield harness.compare(
            "load_folder, 16 MAT files of 2 MB",
            lambda: load_folder(folder),
            "SciPy and NumPy",
            lambda: numpy_folder(folder),
            note="The peer does not look for duplicates",
        )


if __name__ == "__main__":
    harness.publish(reading_speed, preparing_speed)
