# SPDX-License-Identifier: GPL-3.0-or-later
id: bss_mixing_channel
label: Mixing Channel
category: '[Blind Separation]'

parameters:
- id: type
  label: Type
  dtype: enum
  options: [complex, float]
  option_labels: [Complex, Float]
  option_attributes:
    letter: [c, f]
  hide: part
- id: sources
  label: Signals
  dtype: int
  default: '2'
  hide: part
- id: channels
  label: Antennas
  dtype: int
  default: '2'
  hide: part
- id: snr_db
  label: SNR (dB)
  dtype: real
  default: '20'
- id: model
  label: Mixing
  dtype: enum
  default: random
  options: [random, rayleigh, identity, given]
  option_labels: [Random, Rayleigh, Identity, Given matrix]
- id: matrix
  label: Matrix
  dtype: raw
  default: '[[1, 0.5], [0.5, 1]]'
  hide: ${ 'none' if model == 'given' else 'all' }
- id: condition
  label: Condition Number
  dtype: real
  default: '3'
  hide: ${ 'part' if model == 'random' else 'all' }
- id: drift
  label: Drift (rad/sample)
  dtype: real
  default: '0'
  hide: ${ 'none' if drift else 'part' }
- id: doppler
  label: Doppler (cycles/sample)
  dtype: real
  default: '0'
  hide: ${ 'none' if doppler else 'part' }
- id: rice
  label: Rice Factor
  dtype: real
  default: '0'
  hide: ${ 'part' if doppler else 'all' }
- id: delays
  label: Delays (samples)
  dtype: real_vector
  default: '[]'
  hide: ${ 'none' if len(delays) else 'part' }
- id: echoes
  label: Echoes
  dtype: bool
  default: 'False'
  hide: part
- id: echo_db
  label: Echo Level (dB)
  dtype: real
  default: '-10'
  hide: ${ 'none' if echoes else 'all' }
- id: echo_earliest
  label: Earliest Echo (samples)
  dtype: int
  default: '2'
  hide: ${ 'part' if echoes else 'all' }
- id: echo_latest
  label: Latest Echo (samples)
  dtype: int
  default: '6'
  hide: ${ 'part' if echoes else 'all' }
- id: seed
  label: Seed
  dtype: int
  default: '0'
  hide: part
- id: powers
  label: Signal Powers
  dtype: real_vector
  default: '[]'
  hide: part

inputs:
- label: signal
  domain: stream
  dtype: ${ type }
  multiplicity: ${ sources }

outputs:
- label: antenna
  domain: stream
  dtype: ${ type }
  multiplicity: ${ channels }
- domain: message
  id: status
  optional: true

asserts:
- ${ 0 <= doppler <= 0.01 }
- ${ rice >= 0 }
- ${ 1 <= sources <= 16 }
- ${ 1 <= channels <= 16 }
- ${ len(powers) in (0, sources) }
- ${ len(delays) in (0, channels) }
- ${ model != 'given' or len(matrix) == channels }

templates:
  imports: from gnuradio import bss
  make: |-
    bss.mixing_channel_${type.letter}${type.letter}(
        ${sources},
        ${channels},
        powers=${powers},
        snr_db=${snr_db},
    % if model == 'given':
        matrix=${matrix},
    % else:
        model="${model}",
        condition=${condition},
    % endif
        drift=${drift},
        doppler=${doppler},
        rice=${rice},
        delays=${delays},
        echo_db=${echo_db} if ${echoes} else None,
        echo_earliest=${echo_earliest},
        echo_latest=${echo_latest},
        seed=${seed})
  callbacks:
  - set_snr_db(${snr_db})
  - set_matrix(${matrix if model == 'given' else []})
  - set_option("condition", ${condition})
  - set_drift(${drift})
  - set_doppler(${doppler})
  - set_option("rice", ${rice})
  - set_delays(${delays})
  - set_echo_db(${echo_db} if ${echoes} else float("-inf"))
  - set_seed(${seed})

documentation: |-
  Mixes your own signals as several antennas would hear them, and adds noise.

  In: each signal. Out: each antenna, sample for sample. `status` carries the true mixing matrix.

  SNR: mean signal power on the antennas over noise power. It takes each input's power to be 1
  unless Signal Powers lists them.
  Mixing: Random has a fixed condition number, Rayleigh has independent Gaussian entries, and a
  given matrix has a row for each antenna.
  Drift: how fast the matrix turns.
  Doppler: above 0, every path fades. For 10 Hz, give 10 / samp_rate. The Rice Factor is the power
  of each path's steady part over its fading part; 0 is Rayleigh fading.
  Delays: empty, or one for each antenna, whole or fractional.
  Echoes: one on each path, at a random phase and delay.

file_format: 1
