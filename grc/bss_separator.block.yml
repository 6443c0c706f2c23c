# SPDX-License-Identifier: GPL-3.0-or-later
id: bss_separator
label: Separator
category: '[Blind Separation]'

parameters:
- id: type
  label: Type
  dtype: enum
  options: [complex, float]
  option_labels: [Complex, Float]
  option_attributes:
    suffix: [cc, ff]
  hide: part
- id: channels
  label: Antennas
  dtype: int
  default: '2'
- id: sources
  label: Signals
  dtype: int
  default: '2'
- id: rate
  label: Sample Rate
  dtype: real
  default: '0'
  hide: ${ 'none' if rate else 'part' }
- id: band_width
  label: Band Width
  dtype: real
  default: '0'
  hide: ${ 'all' if method != 'auto' else 'none' if band_width else 'part' }
- id: band_offset
  label: Band Offset
  dtype: real
  default: '0'
  hide: ${ 'all' if method != 'auto' else 'none' if band_width else 'part' }
- id: pin_by
  label: Pin Outputs
  dtype: enum
  default: none
  options: [none, offset, bandwidth, signature]
  option_labels: ['No', By offset, By bandwidth, By signature]
  hide: ${ 'all' if method != 'auto' else 'part' if pin_by == 'none' else 'none' }
- id: pins
  label: Pins
  dtype: real_vector
  default: '[]'
  hide: ${ 'none' if method == 'auto' and pin_by in ('offset', 'bandwidth') else 'all' }
- id: signatures
  label: Signatures
  dtype: raw
  default: '[]'
  hide: ${ 'part' if method == 'auto' and pin_by == 'signature' else 'all' }
- id: frozen
  label: Frozen
  dtype: bool
  default: 'False'
  hide: ${ 'all' if method not in ('auto', 'fading') else 'none' if frozen else 'part' }
- id: method
  label: Method
  dtype: enum
  default: auto
  options: [auto, kde, echo, fading, hop, frft, mle, infomax, fastica, jade]
  option_labels: [Automatic, KDE likelihood, Multi-tap (echoes), Fading, Hoppers and bursts,
    Chirps (FrFT), MLE by gradient descent, Infomax, FastICA, JADE]
  hide: ${ 'part' if method == 'auto' else 'none' }
  category: Advanced
- id: align
  label: Align Antennas
  dtype: bool
  default: 'True'
  hide: part
  category: Advanced
- id: max_delay
  label: Max Delay (samples)
  dtype: int
  default: '65536'
  hide: ${ 'part' if method in ('auto', 'kde') and align else 'all' }
  category: Advanced
- id: window
  label: First Window (samples)
  dtype: int
  default: '0'
  hide: ${ 'part' if method == 'auto' else 'all' }
  category: Advanced
- id: taps
  label: Echo Taps
  dtype: int
  default: '0'
  hide: ${ 'part' if method in ('auto', 'echo') else 'all' }
  category: Advanced
- id: describe
  label: Describe Signals
  dtype: bool
  default: 'True'
  hide: ${ 'part' if method == 'auto' else 'all' }
  category: Advanced
- id: options
  label: Method Options
  dtype: raw
  default: '{}'
  hide: ${ 'none' if options else 'part' }
  category: Advanced

inputs:
- label: antenna
  domain: stream
  dtype: ${ type }
  multiplicity: ${ channels }
- domain: message
  id: command
  optional: true

outputs:
- label: signal
  domain: stream
  dtype: ${ type }
  multiplicity: ${ sources }
- domain: message
  id: status
  optional: true

asserts:
- ${ 1 <= channels <= 16 }
- ${ 1 <= sources <= 16 }
- ${ sources <= channels or method in ('auto', 'hop', 'frft') }
- ${ rate >= 0 }
- ${ band_width >= 0 }
- ${ band_width == 0 or abs(band_offset) + band_width / 2 <= (rate or 1) / 2 or not 'the band must lie within the capture' }
- ${ pin_by != 'offset' or 0 < len(pins) <= sources and max(map(abs, pins)) <= (rate or 1) / 2 }
- ${ pin_by != 'bandwidth' or 0 < len(pins) <= sources and 0 < min(pins) <= max(pins) <= (rate or 1) }
- ${ pin_by != 'signature' or len(signatures) <= sources and set(map(len, signatures)) == {channels} }
- ${ 0 <= max_delay <= 2**22 }
- ${ 0 <= window <= 2**20 }
- ${ 0 <= taps <= 65 }
- ${ isinstance(options, dict) }

templates:
  imports: from gnuradio import bss
  make: |-
    bss.separator_${type.suffix}(${channels}, ${sources}, method="${method}", align=${align}, **{
        "rate": ${rate},
    % if method == 'auto':
        "band": (${band_offset}, ${band_width}) if ${band_width} else None,
        "window": ${window} or None,
        "describe": ${describe},
    % endif
    % if method == 'auto' and pin_by != 'none':
        "pins": [{"${pin_by}": pin} for pin in ${signatures if pin_by == 'signature' else pins}],
    % endif
    % if method in ('auto', 'kde'):
        "max_delay": ${max_delay},
    % endif
    % if method in ('auto', 'echo'):
        "taps": ${taps} or None,
    % endif
        **${options}})
    % if method in ('auto', 'fading'):
    self.${id}.set_frozen(${frozen})
    % endif
  callbacks:
  - set_frozen(${frozen if method in ('auto', 'fading') else False})
  - set_band((${band_offset}, ${band_width}) if ${band_width if method == 'auto' else 0} else None)
  - >-
    set_pins([{"${pin_by}": pin} for pin in
    ${[] if method != 'auto' or pin_by == 'none' else signatures if pin_by == 'signature' else pins}])

documentation: |-
  Pulls apart signals that overlap in time and frequency, knowing nothing about them. Start here.

  In: one stream for each antenna. They may differ in delay, sample clock and frequency.
  Out: one stream for each signal, strongest first, at unit power and lined up with antenna 0, with
  its tags. Each signal keeps its output and phase. Follow it with the usual demodulator.
  `status` gives the count, each output's SINR, the delays and any fault: connect a Status Panel.

  Signals: how many outputs you want. With more than Antennas, the signals must differ in
  frequency or time, or be chirps, hoppers or PSK.
  Sample Rate: give it, so that the lag stays short and frequencies are in hertz. With 0 they are
  in cycles a sample.
  Band: the part of the input to use, about its centre. A width of 0 is all of it.
  Pin Outputs: say which signal belongs on outputs 0, 1, ..., by its offset, its bandwidth, or its
  gain at each antenna (a column of `mixing` in the status).
  Frozen: stop learning, and go on with the present weights.
  Band, pins and Frozen can change while it runs. `command` takes the same as messages: a pair or
  dictionary with freeze, resume, reset, band or pin.

  Max Delay: the largest delay between antennas to look for.
  First Window: samples to learn from before the first output; 0 is automatic.
  Echo Taps: length of the filters that undo echoes; 0 is automatic, and 1 never uses them.
  Describe Signals: put each PSK output's modulation, symbol rate and carrier in the status.
  Method Options: a dictionary for rarer settings, such as {"optimizer": "adam"}.
  `gr_bss separate --help` lists them.

file_format: 1
