# SPDX-License-Identifier: GPL-3.0-or-later
id: bss_sigmf_sink
label: SigMF Multichannel Sink
category: '[Blind Separation]'
flags: [python]

parameters:
- {id: file, label: File, dtype: file_save}
- {id: type, label: Type, dtype: enum, options: [complex, float], hide: part}
- {id: channels, label: Channels, dtype: int, default: '2'}
- {id: overwrite, label: Overwrite, dtype: bool, default: 'False', options: ['False', 'True'],
   option_labels: ['No', 'Yes']}
- {id: rate, label: Sample Rate, dtype: real, default: '0', hide: part}
- {id: frequency, label: Centre Frequency, dtype: real, default: '0', hide: part}

inputs:
- {domain: stream, dtype: '${ type }', multiplicity: '${ channels }'}

asserts:
- ${ channels >= 1 }

templates:
  imports: from gnuradio import bss
  make: >-
    bss.sigmf_sink(${file}, ${channels}, "${type}", ${rate} or None, ${frequency} or None,
    ${overwrite})
  callbacks:
  - set_frequency(${frequency} or None)

documentation: |-
  Records its inputs as the channels of one SigMF recording. The recording is valid from the first sample on, so a crash or a full disk loses nothing that has been written.

  The rx_rate, rx_freq and rx_time tags of the first input give the rate, frequency and time. Set Sample Rate and Centre Frequency for a radio that sends no tags; 0 leaves them out. A change of Centre Frequency starts a new capture. Tags that hold a dictionary, such as the separator's events, become annotations.

file_format: 1
