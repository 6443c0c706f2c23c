# SPDX-License-Identifier: GPL-3.0-or-later
id: bss_psk_receiver
label: PSK Receiver
category: '[Blind Separation]'
flags: [python]

parameters:
- id: type
  label: Input
  dtype: enum
  options: [complex, float, pdus]
  option_labels: [I/Q, Real, Scanner's PDUs]
  hide: part
- id: antennas
  label: Antennas
  dtype: int
  default: '1'
  hide: ${ 'all' if type == 'pdus' else 'part' }
- {id: rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: signals, label: Signals, dtype: int, default: '2'}
- id: output
  label: Output
  dtype: enum
  options: [symbols, bits, llrs, waveform]
  option_labels: [Symbols, Bits, Soft bits, Waveforms]
- id: live
  label: Source
  dtype: enum
  options: ['True', 'False']
  option_labels: [Live, Recording]
  hide: part
- id: modulation
  label: Modulation
  category: Known
  dtype: enum
  options: [auto, bpsk, qpsk, 8psk, 16qam]
  option_labels: [Find out, BPSK, QPSK, 8PSK, 16QAM]
  hide: ${ 'part' if modulation == 'auto' else 'none' }
- id: symbol_rate
  label: Symbol Rate (Bd)
  category: Known
  dtype: raw
  default: None
  hide: ${ 'part' if symbol_rate is None else 'none' }
- id: offset
  label: Carrier Offset (Hz)
  category: Known
  dtype: raw
  default: None
  hide: ${ 'part' if offset is None else 'none' }
- id: pins
  label: Pins
  category: Known
  dtype: raw
  default: '[]'
  hide: ${ 'all' if type == 'pdus' else 'none' if pins else 'part' }
- id: differential
  label: Differential
  category: Known
  dtype: bool
  default: 'False'
  hide: ${ 'none' if differential else 'part' }
- id: sync_word
  label: Sync Word
  category: Known
  dtype: string
  default: ''
  hide: ${ 'none' if sync_word else 'part' }
- {id: survivors, label: Survivors, category: Advanced, dtype: raw, default: None, hide: part}

inputs:
- label: antenna
  domain: stream
  dtype: ${ 'float' if type == 'float' else 'complex' }
  multiplicity: ${ antennas }
  hide: ${ type == 'pdus' }
- {domain: message, id: pdus, hide: "${ type != 'pdus' }"}

outputs:
- label: signal
  domain: stream
  dtype: ${ {'symbols':'complex', 'bits':'byte', 'llrs':'float'}.get(output, 'float' if type == 'float' else 'complex') }
  multiplicity: ${ signals }
  optional: true
  hide: ${ type == 'pdus' }
- {domain: message, id: out, optional: true}
- {domain: message, id: signals, optional: true, hide: "${ type == 'pdus' }"}
- {domain: message, id: status, optional: true, hide: "${ type == 'pdus' }"}

asserts:
- ${ 1 <= antennas <= 8 }
- ${ 1 <= signals <= 4 }
- ${ rate > 0 }
- ${ isinstance(pins, (list, tuple)) and len(pins) <= signals }

templates:
  imports: from gnuradio import bss
  make: |-
    % if type == 'pdus':
    bss.psk_pdu_receiver(
        ${rate},
    % else:
    bss.psk_receiver(
        ${antennas},
        ${rate},
        real=${type == 'float'},
        pins=${pins},
    % endif
        signals=${signals},
        output="${output}",
        modulation="${modulation}",
        symbol_rate=${symbol_rate},
        offset=${offset},
        differential=${differential},
        sync_word=${sync_word},
        survivors=${survivors},
        live=${live})

documentation: |-
  Finds BPSK, QPSK, 8PSK and 16QAM signals with nothing given, and receives them even where they overlap on one antenna. It needs no filter, Symbol Sync or Costas loop.

  In: one stream for each antenna, at 2 to 1000 samples a symbol; or the Scanner's PDUs.

  signal: a stream for each signal, at that signal's own rate, and idle while there is none: give each its own sink. Soft bits suit GNU Radio's FEC decoders. A waveform is the input with the other signals cancelled. A `found` tag describes each signal at its start.

  out: the same data as PDUs, each with its signal's description.
  signals: each port's modulation, rate, carrier, Es/N0 and estimated BER, for a Status Panel.
  status: the counts, and the reason when there is no signal.

  The Known tab holds for every signal, and makes it quicker and surer. Pins keep each port for one signal: [{"modulation": "bpsk"}, {"symbol_rate": 9600, "offset": -2e3}].

  No blind receiver knows which way up a constellation is. Differential, or a Sync Word of 16 to 64 0s and 1s, settles it.

file_format: 1
