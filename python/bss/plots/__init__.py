# SPDX-License-Identifier: GPL-3.0-or-later
"""The pictures that --plot draws."""
