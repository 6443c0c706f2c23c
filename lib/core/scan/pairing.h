/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A second draft for a crowd of sources. The first pass carries each of its mistakes forward. This
 * one looks at every edge alone: a key-up adds a term of rank one to the covariance, and is paired
 * with the key-down that takes the same term away. */
#pragma once

#include "scan/schedule.h"

/* The first run of busy segments, from this one on, in which sources overlap and have edges. If
 * there is none, it begins at the end. */
bss_span bss_next_crowd(const bss_schedule* schedule, int64_t from);

/* Replaces a crowd's entries. False, with nothing changed, if it has too many edges. */
bool bss_pair_edges(bss_schedule* schedule, bss_span crowd);
