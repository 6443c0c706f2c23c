# SPDX-License-Identifier: GPL-3.0-or-later
id: bss_recording_source
label: Recording Source
category: '[Blind Separation]'
flags: [python]

parameters:
- {id: file, label: File, dtype: file_open}
- {id: type, label: Type, dtype: enum, options: [complex, float], hide: part}
- {id: channels, label: Channels, dtype: int, default: '2'}
- {id: repeat, label: Repeat, dtype: bool, default: 'False', options: ['False', 'True'],
   option_labels: ['No', 'Yes']}
- {id: more_files, label: More Files, category: Advanced, dtype: raw, default: '[]', hide: part}
- {id: format, label: Raw Format, category: Advanced, dtype: string, default: '', hide: part}
- {id: variable, label: MATLAB Variable, category: Advanced, dtype: string, default: '', hide: part}
- {id: rate, label: Sample Rate, category: Advanced, dtype: real, default: '0', hide: part}

outputs:
- {domain: stream, dtype: '${ type }', multiplicity: '${ channels }'}

asserts:
- ${ channels >= 1 }

templates:
  imports: from gnuradio import bss
  make: >-
    bss.recording_source([${file}, *${more_files}], ${repeat}, "${type}", ${channels},
    iq=${ type == "complex" }, format=${format} or None, variable=${variable} or None,
    rate=${rate} or None)

documentation: |-
  Plays a SigMF, WAV, .mat, .npy, .sdriq, .iqf, text or raw recording, with an output for each channel. It runs as fast as it is read; add a Throttle to watch it.

  Type and Channels must match the file: "gr_bss info FILE" shows them. With Type complex, a WAV's channels are I/Q pairs. A raw file is taken to interleave that many channels.

  More Files: a list of further files, which become further channels.
  Raw Format: cf32, cs16, cs8, cu8, f32, ..., if the file's suffix does not say.
  Sample Rate: 0 takes the file's.

  The file's rate, frequency and time come out as rx_rate, rx_freq and rx_time tags.

file_format: 1
