# SPDX-License-Identifier: GPL-3.0-or-later
id: bss_jammer_canceller
label: Jammer Canceller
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
- id: outputs
  label: Outputs
  dtype: int
  default: '1'
- id: threshold_db
  label: Threshold (dB)
  dtype: real
  default: '0'
- id: frozen
  label: Frozen
  dtype: bool
  default: 'False'
  hide: ${ 'none' if frozen else 'part' }
- id: window
  label: Window (samples)
  dtype: int
  default: '65536'
  hide: part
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
- label: out
  domain: stream
  dtype: ${ type }
  multiplicity: ${ outputs }
- domain: message
  id: status
  optional: true

asserts:
- ${ 1 <= channels <= 16 }
- ${ 1 <= outputs <= channels }
- ${ 0 <= threshold_db <= 60 }
- ${ window in [2**power for power in range(12, 21)] }

templates:
  imports: from gnuradio import bss
  make: |-
    bss.jammer_canceller_${type.suffix}(${channels}, ${outputs}, threshold_db=${threshold_db}, window=${window})
    self.${id}.set_frozen(${frozen})
  callbacks:
  - set_frozen(${frozen})

documentation: |-
  Removes the strong signals and keeps all the rest, signals below the noise included. Use it ahead
  of a GNSS or spread-spectrum receiver.

  In: one stream for each antenna, on one clock. N antennas null N - 1 jammers of any kind on each
  frequency; one antenna is enough for tones, sweeps and pulses.
  Out: output i is antenna i less the jammers, sample for sample.

  Threshold: how far over the noise a signal's spectrum must stand to count as a jammer. Raise it
  above any signal that you want to keep.
  Frozen: keep the nulls where they are. It can change while the block runs, and `command` takes the
  same as messages: a pair or dictionary with freeze, resume or reset.
  Window: the samples that share one set of nulls, a power of two. The output lags by 9/8 of it.

  `status` says how many directions are nulled, and how much power is removed.

file_format: 1
