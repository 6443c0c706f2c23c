# SPDX-License-Identifier: GPL-3.0-or-later
id: bss_transmission_table
label: Transmission Table
category: '[Blind Separation]'

parameters:
- {id: rows, label: Rows, dtype: int, default: '100', hide: part}
- {id: gui_hint, label: GUI Hint, dtype: gui_hint, hide: part}

inputs:
- {domain: message, id: pdus}

asserts:
- ${ rows >= 1 }

templates:
  imports: from gnuradio import bss
  make: |-
    bss.transmission_table(${rows})
    ${gui_hint() % ('self.%s.qwidget()' % id)}

documentation: |-
  Lists the latest transmissions, newest first. Connect the Scanner's `pdus`, through a Direction Finder if you want bearings.

file_format: 1
