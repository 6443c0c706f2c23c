# SPDX-License-Identifier: GPL-3.0-or-later
"""Builds files by hand, byte for byte, without the code that reads them."""

import json
import struct
import zlib

import numpy as np

SDR_CONSOLE = (
    '<?xml version="1.0"?><SDR-XML-Root Description="Saved recording data"><Definition '
    'RadioCenterFreq="161900000" SampleRate="48000" UTCSeconds="1735732800"/></SDR-XML-Root>'
)


def noise(channels, samples, is_complex=True, seed=0):
    """Multiples of 1/128 within full scale, which every sample format holds exactly."""
    parts = np.random.default_rng(seed).integers(-128, 128, (2, channels, samples)) / 128
    return parts[0] + 1j * parts[1] if is_complex else parts[0]


def encode(x, number="<f4"):
    """Interleaves `x` as a NumPy type, or as "<i3" or ">i3"."""
    numbers = np.ascontiguousarray(x.T).view(float).ravel()
    order, kind, size = number[0], number[1], int(number[2])
    if kind != "f":
        numbers = (numbers + (kind == "u")) * 2 ** (8 * size - 1)
    if size == 3:
        endian = "little" if order == "<" else "big"
        return b"".join(int(n).to_bytes(3, endian, signed=True) for n in numbers)
    return numbers.astype(number).tobytes()


def metadata(channels, datatype="cf32_le", captures=None, **facts):
    facts = {"datatype": datatype, "num_channels": channels, "sample_rate": 1e6} | facts
    return {
        "global": {f"core:{key}": value for key, value in facts.items()},
        "captures": [{f"core:{k}": v for k, v in c.items()} for c in captures or []],
        "annotations": [],
    }


def save_sigmf(stem, x, captures=None, **facts):
    datatype = "cf32_le" if np.iscomplexobj(x) else "rf32_le"
    meta = stem.with_name(stem.name + ".sigmf-meta")
    meta.write_text(json.dumps(metadata(len(x), datatype, captures, **facts), indent=2))
    meta.with_suffix(".sigmf-data").write_bytes(encode(x))
    return meta


def load_sigmf(meta):
    """The metadata, and the samples as channels x samples."""
    document = json.loads(meta.read_text(), parse_constant=lambda word: 1 / 0)
    facts = document["global"]
    dtype = {"cf32_le": "<c8", "rf32_le": "<f4"}[facts["core:datatype"]]
    samples = np.fromfile(meta.with_suffix(".sigmf-data"), dtype)
    return document, samples.reshape(-1, facts["core:num_channels"]).T


def chunk(name, body, size=None, order="<"):
    size = len(body) if size is None else size
    return struct.pack(order + "4sI", name, size) + body + bytes(len(body) % 2)


def fmt_chunk(channels, bits=16, code=1, extensible=False, order="<"):
    frame = channels * bits // 8
    fields = (0xFFFE if extensible else code, channels, 48000, 48000 * frame, frame, bits)
    body = struct.pack(order + "HHIIHH", *fields)
    if extensible:
        body += struct.pack("<HHII", 22, bits, 0, code) + bytes.fromhex("00001000800000aa00389b71")
    return chunk(b"fmt ", body, order=order)


def riff(*chunks, magic=b"RIFF", size=None, order="<"):
    return chunk(magic, b"WAVE" + b"".join(chunks), size, order)


def sdriq(x, bits, stamp):
    header = struct.pack("<IQQII", 48000, 5_800_000_000, stamp, bits, 0)
    numbers = np.ascontiguousarray(x.T).view(float) * 2 ** (bits - 1)
    samples = numbers.astype("<i2" if bits == 16 else "<i4").tobytes()
    return header + struct.pack("<I", zlib.crc32(header)) + samples


def iqf(x, number, kind=0):
    """A KrakenSDR frame, laid out by the C compiler's rules, that ends at a tenth of a second."""
    tuning = 433_000_000, 2_400_000, 1000
    timing = x.shape[1], 1_700_000_000_000 + 100 * number, 0, number, 0
    fields = 0x2BF7B95A, kind, b"kraken5", 0, len(x), 0, *tuning, *timing, 3, 32, 0
    header = struct.pack("@II16sIIIQQQIQIIQIII", *fields)
    return header.ljust(1024, b"\0") + x.astype("<c8").tobytes()


def mixture(samples=20_000, seed=1):
    """Two QPSK signals on three antennas, 30 dB above the noise. Returns (channels, sources)."""
    random = np.random.default_rng(seed)
    symbols = np.exp(0.5j * np.pi * random.integers(0, 4, (2, samples // 4)))
    sources = symbols.repeat(4, axis=1)
    mixing = np.array([[1, 0.6j], [0.5 - 0.4j, 1], [-0.7, 0.3 + 0.8j]])
    hiss = random.normal(size=(3, samples, 2)) @ [1, 1j] * 10 ** (-30 / 20) / np.sqrt(2)
    return mixing @ sources + hiss, sources
