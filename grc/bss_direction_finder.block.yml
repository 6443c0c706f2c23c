# SPDX-License-Identifier: GPL-3.0-or-later
id: bss_direction_finder
label: Direction Finder
category: '[Blind Separation]'

parameters:
- id: shape
  label: Array
  dtype: enum
  default: circle
  options: [circle, line, places]
  option_labels: [Circle, Line, Coordinates]
- id: size
  label: ${ 'Radius, metres' if shape == 'circle' else 'Spacing, metres' }
  dtype: real
  default: '0.25'
  hide: ${ 'all' if shape == 'places' else 'none' }
- id: places
  label: East, North (m)
  dtype: raw
  default: '[(0, 0), (0.3, 0), (0, 0.3)]'
  hide: ${ 'none' if shape == 'places' else 'all' }
- id: antennas
  label: Antennas
  dtype: int
  default: '5'
- id: frequency
  label: Centre Frequency (Hz)
  dtype: real
  default: 433.92e6
- {id: rate, label: Sample Rate, dtype: real, default: samp_rate, hide: part}
- id: calibrate
  label: Calibration
  dtype: enum
  default: file
  options: [file, phases, reference]
  option_labels: [File, Phases, Transmitter at a known bearing]
  hide: part
- id: file
  label: Calibration File
  dtype: file_open
  hide: ${ 'none' if calibrate == 'file' else 'all' }
- id: phases
  label: Phases (degrees)
  dtype: real_vector
  default: '[0, 0, 0, 0, 0]'
  hide: ${ 'none' if calibrate == 'phases' else 'all' }
- id: reference
  label: Reference Bearing
  dtype: real
  default: '0'
  hide: ${ 'none' if calibrate == 'reference' else 'all' }
- id: reference_offset
  label: Reference Offset (Hz)
  dtype: raw
  default: None
  hide: ${ 'none' if calibrate == 'reference' else 'all' }

inputs:
- domain: message
  id: in

outputs:
- domain: message
  id: out

asserts:
- ${ 2 <= antennas <= 16 }
- ${ frequency > 0 }
- ${ len(places) == antennas if shape == 'places' else size > 0 }
- ${ calibrate != 'phases' or len(phases) == antennas }
- ${ calibrate != 'file' or file != '' }

templates:
  imports: from gnuradio import bss
  make: |-
    bss.direction_finder(
    % if shape == 'places':
        ${places},
    % else:
        "${shape}:" + str(${size}),
    % endif
        ${antennas},
        ${frequency},
        rate=${rate},
    % if calibrate == 'reference':
        reference=${reference},
        reference_offset=${reference_offset})
    % else:
        calibration=${file if calibrate == 'file' else phases})
    % endif
  callbacks:
  - set_frequency(${frequency})

documentation: |-
  Gives each signal a bearing, in degrees clockwise from the array's north, overlapped or not.

  In: the Scanner's `pdus`, or the Separator's `status`.
  Out: the same messages, with `bearing` or `bearings` added. It is NaN until the array is
  calibrated, if no direction fits the signal, or if two fit as well.

  A circle has antenna 0 to the north, and goes clockwise. A line runs from west to east, and cannot
  tell north from south: it gives the northern bearing.

  Calibration is the phase that each cable and receiver adds: a file with one number a line, as
  `gr_bss scan --save-calibration` writes, or a transmitter at a known bearing. That is the first
  one heard, or the first at Reference Offset from the centre.

file_format: 1
