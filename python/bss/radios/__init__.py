# SPDX-License-Identifier: GPL-3.0-or-later
"""SoapySDR receivers, for the command and for flowgraphs."""
