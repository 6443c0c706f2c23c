# SPDX-License-Identifier: GPL-3.0-or-later
# What __init__.py loads on first use.
from . import ais as ais
from . import experiments as experiments
from . import psk as psk
from . import reports as reports
from ._blocks import *  # noqa: F403
from ._core import chaos_orbit as chaos_orbit
from ._core import instruction_set as instruction_set
from ._core import methods as methods
from ._core import waveforms as waveforms
from .bearings import AntennaArray as AntennaArray
from .chaos import chaos_mixture as chaos_mixture
from .direction_finder_block import direction_finder as direction_finder
from .fractional import frft as frft
from .jammers import Cancellation as Cancellation
from .jammers import cancel_jammers as cancel_jammers
from .metrics import bit_errors as bit_errors
from .metrics import oracle_gap as oracle_gap
from .metrics import oracle_sinr as oracle_sinr
from .metrics import overlap_levels as overlap_levels
from .metrics import performance_index as performance_index
from .metrics import score as score
from .metrics import score_mixing as score_mixing
from .network import train_network as train_network
from .panel import status_panel as status_panel
from .radios.block import soapy_source as soapy_source
from .recordings import Recording as Recording
from .recordings import open_recording as open_recording
from .recordings import read_recording as read_recording
from .recordings import write_recording as write_recording
from .recordings.blocks import recording_source as recording_source
from .recordings.blocks import sigmf_sink as sigmf_sink
from .scanning import Scanner as Scanner
from .scanning import Transmission as Transmission
from .scanning import scan as scan
from .scenes import Scene as Scene
from .scenes import alike as alike
from .scenes import mix as mix
from .scenes import simulate as simulate
from .separation import Separation as Separation
from .separation import separate as separate
from .table_panel import transmission_table as transmission_table

__version__: str
