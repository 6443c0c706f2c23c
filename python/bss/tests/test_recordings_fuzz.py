# SPDX-License-Identifier: GPL-3.0-or-later
"""A damaged file is read, or refused with a ValueError. BSS_FUZZ_CASES makes the run longer."""

import io
import json
import os
import random
import struct
import tarfile
import zipfile
import zlib

import numpy as np
import pytest
from gnuradio import bss
from gnuradio.bss.recordings.times import to_seconds
from recording_files import (
    SDR_CONSOLE,
    chunk,
    encode,
    fmt_chunk,
    iqf,
    metadata,
    noise,
    riff,
    save_sigmf,
    sdriq,
)

CASES = int(os.environ.get("BSS_FUZZ_CASES", 600))
SAMPLES = encode(noise(2, 12))
ODD_WORDS = [0, 1, 2, 3, 7, 8, 24, 0x7FFFFFFF, 0xFFFE, 0xFFFF, 0xFFFFFFFF]
ODD_VALUES = [None, True, -1, 0, 1, 3, 0.5, 1e30, 10**400, float("nan"), "", "2", "\0", "\ud800"]
ODD_VALUES += ["..", "/", "x" * 5000, "ru8", "0001-01-01", [], [[]], [1], ["b"], {}, {"name": 1}]
ODD_TEXT = [
    *',;\t \n\r"#.-+()ije0\0\x85−٣',
    "",
    "nan",
    "inf",
    "1e999",
    "1e-320",
    "9" * 14,
    "9" * 400,
]
CAPTURE = {"sample_start": 2, "header_bytes": 4, "frequency": 1e6, "datetime": "2020-01-01T00:00Z"}
META = metadata(2, "ci16_le", [CAPTURE] * 2, dataset="b.sigmf-data", offset=0, trailing_bytes=3)
COLLECTION = {"collection": {"core:streams": [{"name": "b"}, ["b", ""]]}}


def damage_bytes(content, dice):
    content = bytearray(content)
    for _ in range(dice.randint(1, 4)):
        at = dice.randrange(min(len(content), dice.choice([100, 10_000])) + 1)
        span = slice(at, at + dice.choice([0, 1, 2, 4, 16, len(content)]))
        word = struct.pack("<I", dice.choice(ODD_WORDS))
        content[span] = dice.choice([b"", dice.randbytes(1), word[:2], word, content[span] * 2])
    return content


def damage_text(text, dice):
    for _ in range(dice.randint(0, 4)):
        at = dice.randrange(len(text) + 1)
        text = text[:at] + dice.choice(ODD_TEXT) + text[at + dice.choice([0, 1, 5]) :]
    content = text.encode(dice.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-le"]))
    return damage_bytes(content, dice) if dice.random() < 0.2 else content


def damage_json(value, dice):
    if dice.random() < 0.06:
        return dice.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: damage_json(item, dice) for key, item in value.items() if dice.random() < 0.97}
    return [damage_json(item, dice) for item in value] if isinstance(value, list) else value


def wav(dice):
    auxi = chunk(b"auxi", struct.pack("<8H16xI", 2023, 4, 0, 9, 10, 11, 12, 500, 7))
    ds64 = chunk(b"ds64", struct.pack("<QQQI", 0, len(SAMPLES), 0, 0))
    extras = dice.sample([auxi, ds64, chunk(b"kiwi", b"odd"), chunk(b"data", SAMPLES)], 2)
    form = fmt_chunk(2, *dice.choice([(8,), (16,), (24, 1, True), (32, 3), (64, 3)]))
    return damage_bytes(riff(form, *extras, chunk(b"data", SAMPLES)), dice)


def document(original):
    def damaged(dice):
        text = json.dumps(damage_json(original, dice)).encode()
        return damage_bytes(text, dice) if dice.random() < 0.1 else text

    return damaged


def archive(zipped):
    def damaged(dice):
        members = {"a.sigmf-meta": document(META)(dice), "b.sigmf-data": SAMPLES}
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") if zipped else tarfile.open(None, "w", file) as packed:
            for name, content in members.items():
                if zipped:
                    packed.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
                else:
                    member = tarfile.TarInfo(name)
                    member.size = len(content)
                    packed.addfile(member, io.BytesIO(content))
        return damage_bytes(file.getvalue(), dice)

    return damaged


def npy(dice):
    file = io.BytesIO()
    np.save(file, np.ones(dice.choice([(2, 20), (20, 2), (20,)]), dice.choice(["c8", "i2"])))
    content = bytearray(file.getvalue())
    content[dice.randrange(8, 75)] = dice.choice(b"0129-,() <>cfiuVST")
    return damage_bytes(content, dice) if dice.random() < 0.3 else content


def sdr_console(dice):
    auxi = chunk(b"auxi", damage_text(SDR_CONSOLE, dice))
    content = riff(fmt_chunk(2), auxi, chunk(b"data", SAMPLES))
    return damage_bytes(content, dice) if dice.random() < 0.2 else content


def table(dice):
    between, cell = dice.choice(",;\t "), dice.choice(["0.5", "-1,25", "(1e-3-2j)", "1 + 2i", "7"])
    rows = [between.join([str(row / 4), cell, cell]) for row in range(dice.choice([1, 3, 9]))]
    return damage_text("\n".join(["time (ms),i,q", *rows]), dice)


def sdrangel(dice):
    content = damage_bytes(sdriq(noise(1, 12), dice.choice([16, 24]), 1_700_000_000), dice)
    if dice.random() < 0.9:
        content[28:32] = struct.pack("<I", zlib.crc32(content[:28]))
    return content


def kraken(dice):
    frames = [iqf(noise(2, 6), number, dice.choice([0, 0, 3])) for number in range(3)]
    content = bytearray(b"".join(frames))
    for _ in range(dice.randint(1, 4)):
        at = dice.randrange(3) * len(frames[0]) + 4 * dice.randrange(27)
        content[at : at + 4] = struct.pack("<I", dice.choice(ODD_WORDS))
    return damage_bytes(content, dice) if dice.random() < 0.3 else content


DAMAGED = {
    "console.wav": sdr_console,
    "a.csv": table,
    "a.sdriq": sdrangel,
    "a.iqf": kraken,
    "a.wav": wav,
    "a.sigmf-meta": document(META),
    "a.sigmf-collection": document(COLLECTION),
    "a.sigmf": archive(zipped=False),
    "a.sigmf.zip": archive(zipped=True),
    "a.npy": npy,
}


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("name", DAMAGED)
def test_damaged_files(tmp_path, name):
    save_sigmf(tmp_path / "b", noise(2, 12))
    read = 0
    for seed in range(CASES):
        (tmp_path / name).unlink(missing_ok=True)
        (tmp_path / name).write_bytes(DAMAGED[name](random.Random(seed)))
        try:
            recording = bss.open_recording(tmp_path / name)
            x = recording.read()
        except ValueError as refusal:
            assert name in str(refusal) or "cannot be read" in str(refusal), seed
            continue
        assert x.shape == (recording.channels, recording.samples) and x.size, seed
        to_seconds(recording.time)
        read += 1
    assert 0 < read < CASES
