# SPDX-License-Identifier: GPL-3.0-or-later
"""Recordings: one reader for every form of file, and a SigMF writer."""

from .pairs import AmbiguousPairs
from .reader import open_recording, read_recording
from .recording import Capture, Recording
from .writer import SigmfWriter, sigmf_paths, write_recording

__all__ = [
    "AmbiguousPairs",
    "Capture",
    "Recording",
    "SigmfWriter",
    "open_recording",
    "read_recording",
    "sigmf_paths",
    "write_recording",
]
