"""Which format a path has, and which one its maps get. Nothing heavy is imported here."""

import importlib
import re
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    from ..image import Image

# A format is named as its module is.
_WRITTEN = {
    "tiff": (".ome.tif", ".ome.tiff", ".tif", ".tiff", ".btf", ".tf8"),
    "png": (".png",),
    "nifti": (".nii.gz", ".nii"),
    "nrrd": (".nrrd",),
    "mrc": (".mrc", ".map", ".rec"),
    "npy": (".npy",),
    "hdf5": (".h5", ".hdf5", ".hdf"),
    "zarr": (".ome.zarr", ".zarr"),
    "segy": (".sgy", ".segy"),
}
_ONLY_READ = {
    "tiff": (".svs",),
    "jpeg": (".jpg", ".jpeg"),
    "bmp": (".bmp",),
    "nifti": (".hdr", ".img"),
    "nrrd": (".nhdr",),
    "mrc": (".mrc.gz", ".map.gz", ".mrcs", ".ccp4"),
    "dicom": (".dcm", ".dicom", ".ima"),
    "hdf5": (".nxs", ".ims"),
    "zarr": (".ome.zarr.zip", ".zarr.zip", ".zip", ".ozx"),
    "czi": (".czi",),
    "nd2": (".nd2",),
    "lif": (".lif",),
    "dm": (".dm3", ".dm4"),
    "metaimage": (".mha", ".mhd"),
    "raw": (".raw", ".vol", ".bin"),
}
WRITTEN = {suffix: name for name, suffixes in _WRITTEN.items() for suffix in suffixes}
READ = WRITTEN | {suffix: name for name, suffixes in _ONLY_READ.items() for suffix in suffixes}
_SUFFIX = re.compile(f"({'|'.join(map(re.escape, READ))})$")
ZARR_NODES = ("zarr.json", ".zgroup", ".zarray")

_EXTRAS = {"hdf5": "h5py", "segy": "segyio", "metaimage": "SimpleITK"}
_EXTRAS |= {"nd2": "nd2", "dm": "RosettaSciIO"}
_USUAL = {"tiff": ".tif", "nifti": ".nii.gz", "dicom": ".nii.gz", "nrrd": ".nrrd", "mrc": ".mrc"}
_USUAL |= {"bigtiff": ".btf", "npy": ".npy", "hdf5": ".h5", "zarr": ".ome.zarr", "segy": ".sgy"}
_SIGNATURES = {
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "png": (b"\x89PNG",),
    "jpeg": (b"\xff\xd8\xff",),
    "nrrd": (b"NRRD",),
    "npy": (b"\x93NUMPY",),
    "hdf5": (b"\x89HDF",),
}


def suffix(path: Path) -> str:
    """The known suffix that `path` ends in, in lower case, or ""."""
    known = _SUFFIX.search(path.name.lower())
    return known[0] if known else ""


def stem(path: Path) -> str:
    """The name without its format's suffix."""
    return path.name[: len(path.name) - len(suffix(path))].strip(". ") or "input"


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ZARR_NODES)


def sniff(path: Path) -> str | None:
    """The format that a file's first bytes show, if they show one."""
    with path.open("rb", buffering=0) as file:
        start = file.read(132)
    if start[128:] == b"DICM":
        return "dicom"
    return next((name for name, marks in _SIGNATURES.items() if start.startswith(marks)), None)


def identify(path: Path) -> str:
    """The format of an existing file or folder. Content counts for more than a suffix."""
    if path.is_dir():
        return "zarr" if is_zarr(path) else "folder"
    if name := sniff(path) or READ.get(suffix(path)):
        return name
    raise InputError(
        f"{path} has no format that unweave knows: save it as TIFF, or if it is raw give its "
        "--shape and --dtype"
    )


def module(name: str) -> ModuleType:
    """The module that reads and writes a format. Refuses one whose library is not installed."""
    try:
        return importlib.import_module(f".{name}", __package__)
    except ImportError as error:
        if name not in _EXTRAS:
            raise
        raise InputError(
            f"this format needs {_EXTRAS[name]}, the {name} extra: pip install 'unweave[{name}]'"
        ) from error


def suffix_named(text: str) -> str:
    """The suffix that ``--format`` asks for, by a suffix or by the name of a format."""
    name = text.lower().lstrip(".").replace("ome-", "ome.")
    chosen = _USUAL[name] if name in _USUAL and name != "dicom" else f".{name}"
    if chosen == ".png":
        raise InputError("PNG would round the maps' values: choose --format tif")
    if chosen not in WRITTEN:
        choices = "tif, ome.tif, btf, nii, nii.gz, nrrd, mrc, npy, h5, ome.zarr or sgy"
        raise InputError(f"maps cannot be written as {text!r}: --format takes {choices}")
    module(WRITTEN[chosen])
    return chosen


def map_suffix(like: Image, asked: str | None = None) -> str:
    """The suffix for the maps of `like`: the one asked for, or its own if that loses nothing."""
    name = like.source.format if like.source else "tiff"
    if asked is not None:
        chosen = suffix_named(asked)
        if WRITTEN[chosen] == "segy" and name != "segy":
            raise InputError("SEG-Y needs a SEG-Y input to take headers from: change --format")
        if WRITTEN[chosen] == "mrc" and like.channel_axis is not None:
            raise InputError("MRC has no channels, but the input has: change --format")
        return chosen
    if name == "metaimage":  # NRRD is the format that keeps all of ITK's geometry
        return ".nrrd"
    if like.source and WRITTEN.get(own := suffix(like.source.path)) == name != "png":
        return ".ome.zarr" if name == "zarr" else own
    return _USUAL.get(name, ".tif")
