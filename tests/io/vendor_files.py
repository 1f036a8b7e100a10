"""Small writers of instruments' formats. Each takes values ordered t, z, y, x, c, and steps in µm.

Only MetaImage has a library that writes it. The others' files have no more than their readers need.
`claim` is a width for the header to state in place of the true one.
"""

import struct
import zlib

import h5py
import imagecodecs
import numpy as np
import SimpleITK as sitk

STEPS = (2.0, 0.5, 0.5)


def czi(path, values, claim=None, scenes=1, compression=None):
    """Each further scene is greater by 1."""
    tiles = [
        (
            values[t, z, ..., c] + values.dtype.type(s),
            {"X": 3, "Y": -9, "Z": z, "C": c, "T": t, "S": s},
        )
        for s, t, z, c in np.ndindex(scenes, *values.shape[:2], values.shape[-1])
    ]
    czi_tiles(path, tiles, STEPS, claim, compression)


def _czi_pixels(tile, compression):
    """Zeiss's number for a compression, and a tile's bytes under it."""
    if compression == "jpegxr":
        return 4, imagecodecs.jpegxr_encode(np.ascontiguousarray(tile), level=1.0)
    plain = (tile[..., ::-1] if tile.ndim == 3 else tile).tobytes()  # blue comes first
    if compression == "zstd1":  # for 16 bits: all the low bytes, and then the high ones
        return 6, b"\3\1\1" + imagecodecs.zstd_encode(plain[::2] + plain[1::2])
    return (5, imagecodecs.zstd_encode(plain)) if compression == "zstd0" else (0, plain)


def czi_tiles(path, tiles, steps=(), claim=None, compression=None, directory_first=False):
    """A tile is a grey or RGB plane, and its start along some axes. `zoom` marks a coarser one."""

    def segment(name, body):
        return struct.pack("<16sqq", name, len(body), len(body)) + body

    def entry(tile, place, packing, position):
        place = {"X": 0, "Y": 0} | place
        zoom, stored = place.pop("zoom", 1), {"X": claim or tile.shape[1], "Y": len(tile)}
        kind = {"u1": 0, "u2": 1, "f4": 2}[tile.dtype.str[1:]]
        kind = (3, 4, 8)[kind] if tile.ndim == 3 else kind
        head = struct.pack("<2siqiiB5xi", b"DV", kind, position, 0, packing, zoom > 1, len(place))
        for axis, start in place.items():
            size, scale = stored.get(axis, 1), zoom if axis in stored else 1
            head += struct.pack("<4siifi", axis.encode(), start, size * scale, 0, size)
        return head

    items = "".join(
        f'<Distance Id="{axis}"><Value>{step / 1e6}</Value></Distance>'
        for axis, step in zip("ZYX", steps, strict=False)
    )
    xml = f"<ImageDocument><Metadata><Scaling><Items>{items}</Items></Scaling></Metadata>"
    xml = f"{xml}</ImageDocument>".encode()
    room = 160 + sum(len(entry(*tile, 0, 0)) for tile in tiles)  # of the directory
    with path.open("wb") as file:
        file.seek(544)
        file.write(segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml))
        listed, directory = [], file.tell()
        file.seek(directory + room * directory_first)
        for tile, place in tiles:
            packing, pixels = _czi_pixels(tile, compression)
            listed.append(entry(tile, place, packing, file.tell()))
            head = struct.pack("<8xq", len(pixels)) + listed[-1].ljust(240, b"\0")
            file.write(segment(b"ZISRAWSUBBLOCK", head + pixels))
        directory = file.seek(directory) if directory_first else file.tell()
        file.write(
            segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(tiles)) + b"".join(listed))
        )
        file.seek(0)
        file.write(segment(b"ZISRAWFILE", struct.pack("<i48xqq444x", 1, directory, 544)))


def metaimage(path, values, claim=None, compressed=False):
    volumes = [sitk.GetImageFromArray(v.squeeze(), v.shape[-1] > 1) for v in values]
    for volume in volumes:
        volume.SetSpacing(STEPS[::-1])
    sitk.WriteImage(sitk.JoinSeries(volumes) if volumes[1:] else volumes[0], path, compressed)
    if claim:
        old, new = (b"DimSize = %d " % n for n in (values.shape[3], claim))
        path.write_bytes(path.read_bytes().replace(old, new))


def imaris(path, values, claim=None, chunk=4):
    def state(group, **fields):
        group.attrs.update({key: np.array([*str(value)], "S1") for key, value in fields.items()})

    with h5py.File(path, "w") as file:
        for level, t, c in np.ndindex(2, len(values), values.shape[-1]):
            volume = values[t, :, :: level + 1, :: level + 1, c]
            group = file.create_group(f"DataSet/ResolutionLevel {level}/TimePoint {t}/Channel {c}")
            padded = np.pad(volume, [(0, -n % chunk) for n in volume.shape])
            group.create_dataset("Data", data=padded, chunks=(chunk,) * 3, compression=2)
            depth, height, width = volume.shape
            state(group, ImageSizeZ=depth, ImageSizeY=height, ImageSizeX=claim or width)
        about = file.create_group("DataSetInfo/Image")
        for n, (size, step) in enumerate(zip(values.shape[3:0:-1], STEPS[::-1], strict=True)):
            state(about, **{f"ExtMin{n}": 10, f"ExtMax{n}": 10 + size * step}, Unit="um")
        file["Thumbnail/Data"] = np.zeros((8, 32), "u1")


def lif(path, values, claim=None, images=1, tiles=1):
    """Its planes are in the order tile, t, z, c. Each further image or tile is greater by 1."""
    stored = np.stack([np.moveaxis(values, -1, 2) + values.dtype.type(m) for m in range(tiles)])
    stored = np.ascontiguousarray(stored)
    numbers = {10: 0, 4: 1, 3: 2, 2: 4, 1: 5}  # Leica's of each axis, and ours
    steps = dict(zip((3, 2, 1), STEPS, strict=True))
    axes = "".join(
        f'<DimensionDescription DimID="{number}" NumberOfElements="{(number == 1 and claim) or n}" '
        f'Origin="0" Length="{steps.get(number, 1) * (n - 1) / 1e6}" Unit="m" '
        f'BytesInc="{stored.strides[axis]}" BitInc="0"/>'
        for number, axis in numbers.items()
        if (n := stored.shape[axis]) > 1
    )
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="{8 * stored.itemsize}" '
        'NameOfMeasuredQuantity="" Min="0" Max="1" Unit="" LUTName="Gray" IsLUTInverted="0" '
        f'BytesInc="{c * stored.strides[3]}" BitInc="0"/>'
        for c in range(stored.shape[3])
    )
    elements = "".join(
        f'<Element Name="Series{n}"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
        f"<Dimensions>{axes}</Dimensions></ImageDescription></Image></Data>"
        f'<Memory Size="{stored.nbytes}" MemoryBlockID="MemBlock_{n}"/></Element>'
        for n in range(images)
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="Project">'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    )

    def block(text, before=b""):
        body = before + struct.pack("<BI", 42, len(text)) + text.encode("utf-16-le")
        return struct.pack("<II", 112, len(body)) + body

    with path.open("wb") as file:
        file.write(block(xml))
        for n in range(images):
            file.write(block(f"MemBlock_{n}", struct.pack("<BQ", 42, stored.nbytes)))
            file.write((stored + stored.dtype.type(n)).tobytes())


def _variant(fields):
    """Nikon's named values, as a list of their bytes."""
    items = []
    for name, value in fields.items():
        kind, code = {bool: (1, "<?"), int: (3, "<I"), float: (6, "<d"), dict: (11, "")}[
            type(value)
        ]
        head = bytes([kind, len(name) + 1]) + f"{name}\0".encode("utf-16-le")
        if code:
            items.append(head + struct.pack(code, value))
        else:
            body = b"".join(_variant(value))
            sizes = struct.pack("<IQ", len(value), len(head) + 12 + len(body))
            items.append(head + sizes + body + bytes(8 * len(value)))
    return items


def nd2(path, values, claim=None, positions=1, frames=None, compressed=False):
    """Its loops are time, position and z. Only the first `frames` are written."""
    times, depth, height, width, channels = values.shape
    order = list(np.ndindex(times, positions, depth))[:frames]
    points = {f"i{n:010}": {"dPosX": float(n)} for n in range(positions)}
    experiment = {}
    for kind, fields in (
        (4, {"uiCount": depth, "dZStep": STEPS[0]}),
        (2, {"Points": points}),
        (1, {"uiCount": times, "dStart": 0.0, "dPeriod": 1.0, "dDuration": 1.0}),
    ):
        inner = {"ppNextLevelEx": {"i0000000000": experiment}} if experiment else {}
        experiment = {"eType": kind, "uLoopPars": fields, **inner}
    bits = 8 * values.itemsize
    attributes = {"uiWidth": claim or width, "uiHeight": height, "uiComp": channels}
    attributes |= {"uiWidthBytes": values[0, 0, 0].nbytes, "uiSequenceCount": len(order)}
    attributes |= {"uiBpcInMemory": bits, "uiBpcSignificant": bits}
    attributes["eCompression"] = 0 if compressed else 2
    dye = {"pFluorescentProbe": {"m_uiColor": 1}}
    planes = {"uiCount": channels, "sPlaneNew": {f"a{c}": dye for c in range(channels)}}
    picture = {"bCalibrated": True, "dCalibration": STEPS[2], "sPicturePlanes": planes}
    with path.open("wb") as file:

        def chunk(name, body, room=0):
            start, padded = file.tell(), name.ljust(room, b"\0")
            file.write(struct.pack("<IIQ", 0x0ABECEDA, len(padded), len(body)) + padded + body)
            return name + struct.pack("<QQ", start, len(body))

        chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"))
        index = [
            chunk(b"ImageAttributesLV!", *_variant({"SLxImageAttributes": attributes})),
            chunk(b"ImageMetadataLV!", *_variant({"SLxExperiment": experiment})),
            chunk(b"ImageMetadataSeqLV|0!", *_variant({"SLxPictureMetadata": picture})),
        ]
        for n, (t, position, z) in enumerate(order):
            body = (values[t, z] + values.dtype.type(position)).tobytes()
            body = zlib.compress(body, 1) if compressed else body
            index.append(chunk(b"ImageDataSeq|%d!" % n, bytes(8) + body, 4072))
        index.append(b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", file.tell()))
        chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", b"".join(index))


def dm(path, values, claim=None, units=("µm",) * 3, images=1):
    """One volume, after a thumbnail. The suffix gives the version."""
    version = int(path.suffix[-1])

    def counts(*numbers):
        return struct.pack(f">{len(numbers)}{'I' if version == 3 else 'Q'}", *numbers)

    def group(items):
        named = items.items() if isinstance(items, dict) else (("", item) for item in items)
        return b"\0\1" + counts(len(items)) + b"".join(tag(*pair) for pair in named)

    def tag(name, value):
        if isinstance(value, str):
            value = np.frombuffer(value.encode("utf-16-le"), "<u2")
        if isinstance(value, dict | list):
            kind, body = 20, group(value)
        elif isinstance(value, np.ndarray):
            kind, body = 21, b"%%%%" + counts(3, 20, 4, value.size) + value.astype("<u2").tobytes()
        else:
            number, code = (6, "<f") if isinstance(value, float) else (5, "<I")
            kind, body = 21, b"%%%%" + counts(1, number) + struct.pack(code, value)
        size = counts(len(body)) if version == 4 else b""
        return struct.pack(">BH", kind, len(name)) + name.encode() + size + body

    def image(name, volume):
        pairs = zip(STEPS[::-1], units[::-1], strict=True)
        axes = [{"Origin": 0.0, "Scale": step, "Units": unit} for step, unit in pairs]
        sizes = [claim or volume.shape[-1], *volume.shape[-2::-1]]
        stored = {"Calibrations": {"Dimension": axes[: volume.ndim]}, "Data": volume}
        return {
            "ImageData": stored | {"DataType": 10, "Dimensions": sizes},
            "Name": name,
            "ImageTags": {},
        }

    volume = values[0, ..., 0]
    listed = [
        image("Thumbnail", volume[0]),
        *(image(f"Map {n}", volume + n) for n in range(images)),
    ]
    body = group({"ImageList": listed, "Thumbnails": [{"ImageIndex": 0}]})
    path.write_bytes(struct.pack(">I", version) + counts(len(body)) + b"\0\0\0\1" + body + bytes(8))
