# SPDX-License-Identifier: GPL-3.0-or-later
id: bss_soapy_source
label: Soapy Multichannel Source
category: '[Blind Separation]'
flags: [python, throttle]

parameters:
- {id: device, label: Device, dtype: string, default: 'driver=lime'}
- {id: channels, label: Channels, dtype: int, default: '2'}
- {id: rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: frequency, label: Centre Frequency, dtype: real, default: freq}
- {id: gain, label: Gain (dB), dtype: real, default: '30'}
- {id: antenna, label: Antenna, category: Advanced, dtype: string, default: '', hide: part}
- {id: ppm, label: Correction (ppm), category: Advanced, dtype: real, default: '0', hide: part}

inputs:
- {domain: message, id: cmd, optional: true}

outputs:
- {domain: stream, dtype: complex, multiplicity: '${ channels }'}

asserts:
- ${ channels >= 1 }

templates:
  imports: from gnuradio import bss
  make: >-
    bss.soapy_source(${device}, ${channels}, ${rate}, ${frequency}, ${gain}, ${antenna}, ${ppm})
  callbacks:
  - set_sample_rate(${rate})
  - set_frequency(${frequency})
  - set_gain(${gain})
  - set_antenna(${antenna})
  - set_ppm(${ppm})

documentation: |-
  A SoapySDR radio with any number of channels, all tuned alike. It says when the radio is unplugged, and goes on when it is back.

  Device: SoapySDR's arguments, as "SoapySDRUtil --find" prints them. For dongles on one clock, such as a KrakenSDR's, write driver=rtlsdr,serial[0]=1000,serial[1]=1001 and so on: they are started together, and again if one drops samples.
  Antenna: empty leaves the driver's choice.
  Correction: how far the radio tunes too high, in parts per million.

  The tags rx_rate, rx_freq and rx_time mark the start, each retune and each gap. The cmd port takes a dictionary with freq, rate, gain or antenna.

  Automatic gain is off, because each of its steps changes the mixture that the separator has learnt.

file_format: 1
