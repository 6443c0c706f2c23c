# SPDX-License-Identifier: GPL-3.0-or-later
id: bss_ais_receiver
label: AIS Receiver
category: '[Blind Separation]'
flags: [python]

parameters:
- id: type
  label: Input
  dtype: enum
  options: [complex, float]
  option_labels: [I/Q, Discriminator audio]
  hide: part
- {id: antennas, label: Antennas, dtype: int, default: '1'}
- {id: rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: frequency, label: Centre Frequency, dtype: real, default: '162e6'}
- id: live
  label: Source
  dtype: enum
  options: ['True', 'False']
  option_labels: [Live, Recording]
- {id: effort, label: Effort, category: Advanced, dtype: int, default: '24', hide: part}
- id: iq
  label: I/Q Order
  category: Advanced
  dtype: enum
  options: [auto, normal, swapped]
  option_labels: [Find out, Normal, Swapped]
  hide: part
- {id: station, label: Station Name, category: Advanced, dtype: string, default: '', hide: part}
- {id: own_mmsi, label: Own MMSI, category: Advanced, dtype: int, default: '0', hide: part}
- {id: keep_samples, label: Keep I/Q, category: Advanced, dtype: bool, default: 'False', hide: part}

inputs:
- {domain: stream, dtype: '${ type }', multiplicity: '${ antennas }'}

outputs:
- {domain: message, id: pdus, optional: true}
- {domain: message, id: status, optional: true}

asserts:
- ${ 1 <= antennas <= (8 if type == 'complex' else 1) }
- ${ rate >= (24e3 if type == 'complex' else 19200) }
- ${ 0 <= effort <= 100 }

templates:
  imports: from gnuradio import bss
  make: >-
    bss.ais_receiver(${antennas}, ${rate}, ${frequency}, audio=${type == 'float'}, iq='${iq}',
    effort=${effort}, live=${live}, own_mmsi=${own_mmsi}, keep_samples=${keep_samples},
    station=${station})
  callbacks:
  - set_frequency(${frequency})

documentation: |-
  Receives AIS on both channels, and pulls colliding bursts apart, even with one antenna.

  In: one stream for each antenna, straight from the radio, at 24 kS/s or more. Tuned to 162 MHz it takes 64 kS/s to hold both channels. The radio may be 60 ppm off.

  Centre Frequency: follows a variable, and rx_freq tags, while running.

  pdus: each message once, in time order. The bytes are its !AIVDM sentences, ready for a Socket PDU block and OpenCPN. The dictionary has channel, type, mmsi, time, power, offset, repaired and collided.

  status: the counts, and the radio's error in ppm, once a second.

  Source: Live gives up the hardest collisions rather than fall behind, and logs a warning. Recording always makes the full effort, with the same result each time.

  Effort: how many hypotheses a collision gets. At 0 only what decodes alone is subtracted.

  Station Name: if set, each sentence follows an NMEA tag block with the name and the time.

  Own MMSI: that ship's sentences are !AIVDO.

  Keep I/Q: the dictionary also has the burst's samples, one antenna after another.

file_format: 1
