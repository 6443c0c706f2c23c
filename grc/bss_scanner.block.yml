# SPDX-License-Identifier: GPL-3.0-or-later
id: bss_scanner
label: Scanner
category: '[Blind Separation]'
flags: [python]

parameters:
- {id: antennas, label: Antennas, dtype: int, default: '1'}
- {id: rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: frequency, label: Centre Frequency, dtype: real, default: '0'}
- id: bandwidth
  label: Band Width (Hz)
  dtype: real
  default: '0'
  hide: ${ 'none' if bandwidth else 'part' }
- id: offset
  label: Band Offset (Hz)
  dtype: real
  default: '0'
  hide: ${ 'none' if bandwidth else 'part' }
- {id: align, label: Align Antennas, category: Advanced, dtype: bool, default: 'True', hide: part}
- {id: describe, label: Describe Signals, category: Advanced, dtype: bool, default: 'True', hide: part}

inputs:
- {label: antenna, domain: stream, dtype: complex, multiplicity: '${ antennas }'}

outputs:
- {domain: message, id: pdus, optional: true}
- {domain: message, id: status, optional: true}

asserts:
- ${ 1 <= antennas <= 16 }
- ${ rate > 0 }
- ${ bandwidth >= 0 and abs(offset) + bandwidth / 2 <= rate / 2 or not 'the band must lie within the capture' }
- ${ bandwidth > 0 or offset == 0 or not 'an offset needs a bandwidth' }

templates:
  imports: from gnuradio import bss
  make: bss.scanner(${antennas}, ${rate}, ${frequency}, band=(${offset}, ${bandwidth}),
    align=${align}, describe=${describe})
  callbacks:
  - set_frequency(${frequency})

documentation: |-
  Finds every transmission in a band, and gives each back alone, tuned and decimated. With several antennas it also pulls apart those that share a frequency.

  In: one stream for each antenna, straight from the radio.

  pdus: complex samples, in pieces of at most 8192. The dictionary has id, first and last, which join the pieces; rate; time, frequency, offset and bandwidth; power_db and sinr_db; signature; and transmitter, a label. Connect a Transmission Table, a Direction Finder, a PSK Receiver, or a PDU Filter and any demodulator.

  status: the counts, the noise floor and the antennas' delays, once a second.

  Band Width and Band Offset choose a part of the band. A width of 0 is all of it.

  Describe Signals: adds modulation, symbol_rate and carrier, for PSK and 16QAM.


file_format: 1
