# SPDX-License-Identifier: GPL-3.0-or-later
id: bss_scene_source
label: Scene Source
category: '[Blind Separation]'

parameters:
- id: type
  label: Type
  dtype: enum
  options: [complex, float]
  option_labels: [Complex baseband, Real passband]
  option_attributes:
    letter: [c, f]
  hide: part
- id: waveforms
  label: Signals
  dtype: raw
  default: '["bpsk", "qpsk"]'
- id: channels
  label: Antennas
  dtype: int
  default: '2'
  hide: part
- id: samples_per_symbol
  label: Samples/Symbol
  dtype: real
  default: '4'
- id: pulse
  label: Pulse
  dtype: enum
  default: rrc
  options: [rrc, rectangular]
  option_labels: [Root raised cosine, Rectangular]
  hide: part
- id: rolloff
  label: Roll-off
  dtype: real
  default: '0.35'
  hide: ${ 'part' if pulse == 'rrc' else 'all' }
- id: frequencies
  label: Carriers (cycles/sample)
  dtype: real_vector
  default: '[]'
  hide: part
- id: amplitudes
  label: Amplitudes
  dtype: real_vector
  default: '[]'
  hide: part
- id: truth
  label: Truth Ports
  dtype: enum
  default: none
  options: [none, signals, bits, both]
  option_labels: [None, Signals, Bits, Signals and bits]
  hide: ${ 'part' if truth == 'none' else 'none' }
- id: snr_db
  label: SNR (dB)
  category: Channel
  dtype: real
  default: '20'
- id: model
  label: Mixing
  category: Channel
  dtype: enum
  default: random
  options: [random, rayleigh, identity, given]
  option_labels: [Random, Rayleigh, Identity, Given matrix]
- id: matrix
  label: Matrix
  category: Channel
  dtype: raw
  default: '[[1, 0.5], [0.5, 1]]'
  hide: ${ 'none' if model == 'given' else 'all' }
- id: condition
  label: Condition Number
  category: Channel
  dtype: real
  default: '3'
  hide: ${ 'part' if model == 'random' else 'all' }
- id: drift
  label: Drift (rad/sample)
  category: Channel
  dtype: real
  default: '0'
  hide: ${ 'none' if drift else 'part' }
- id: doppler
  label: Doppler (cycles/sample)
  category: Channel
  dtype: real
  default: '0'
  hide: ${ 'none' if doppler else 'part' }
- id: rice
  label: Rice Factor
  category: Channel
  dtype: real
  default: '0'
  hide: ${ 'part' if doppler else 'all' }
- id: delays
  label: Delays (samples)
  category: Channel
  dtype: real_vector
  default: '[]'
  hide: ${ 'none' if len(delays) else 'part' }
- id: echoes
  label: Echoes
  category: Channel
  dtype: bool
  default: 'False'
  hide: part
- id: echo_db
  label: Echo Level (dB)
  category: Channel
  dtype: real
  default: '-10'
  hide: ${ 'none' if echoes else 'all' }
- id: echo_earliest
  label: Earliest Echo (samples)
  category: Channel
  dtype: int
  default: '2'
  hide: ${ 'part' if echoes else 'all' }
- id: echo_latest
  label: Latest Echo (samples)
  category: Channel
  dtype: int
  default: '6'
  hide: ${ 'part' if echoes else 'all' }
- id: seed
  label: Seed
  category: Channel
  dtype: int
  default: '0'
  hide: part

outputs:
- label: antenna
  domain: stream
  dtype: ${ type }
  multiplicity: ${ channels }
# A hidden port keeps its number, so this group is whichever kind of truth comes first.
- label: truth
  domain: stream
  dtype: ${ 'byte' if truth == 'bits' else type }
  multiplicity: ${ 1 if truth == 'none' else len(waveforms) }
  hide: ${ truth == 'none' }
- label: bits
  domain: stream
  dtype: byte
  multiplicity: ${ len(waveforms) if truth == 'both' else 1 }
  hide: ${ truth != 'both' }
- domain: message
  id: status
  optional: true

asserts:
- ${ 0 <= doppler <= 0.01 }
- ${ rice >= 0 }
- ${ isinstance(waveforms, (list, tuple)) and 1 <= len(waveforms) <= 16 }
- ${ 1 <= channels <= 16 }
- ${ len(frequencies) in (0, len(waveforms)) }
- ${ len(amplitudes) in (0, len(waveforms)) }
- ${ len(delays) in (0, channels) }
- ${ model != 'given' or len(matrix) == channels }

templates:
  imports: from gnuradio import bss
  make: |-
    bss.scene_source_${type.letter}(
        bss.alike(
            ${waveforms},
            samples_per_symbol=${samples_per_symbol},
            pulse="${pulse}",
            rolloff=${rolloff},
            frequency=${frequencies},
            amplitude=${amplitudes}),
        ${channels},
        truth=${truth in ('signals', 'both')},
        bits=${truth in ('bits', 'both')},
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
  - set_frequencies(${frequencies})
  - set_amplitudes(${amplitudes})

documentation: |-
  Simulated signals that overlap in time and frequency, as several antennas hear them. Use it to try
  a separator with no radio. It runs as fast as it can, so add a Throttle to watch it.

  Signals: a list of "bpsk", "qpsk", "8psk", "16qam", "gmsk" or any other name in bss.waveforms().
  An entry may be a dictionary with settings of its own: {"waveform": "gmsk", "bt": 0.5}.
  Carriers and Amplitudes are empty, or have one entry for each signal.

  Out: each antenna; then, if asked for, each true signal and each signal's bits, for the meters.
  `status` carries the true mixing matrix.

  The Channel tab is that of the Mixing Channel block. The SNR refers to the amplitudes at the
  start, so a signal can be faded out while the noise stays.

file_format: 1
