/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Decides which output each source goes to, so that it keeps its place, gain and phase. */
#pragma once

#include "separator/candidate.h"
#include "track/lock.h"

typedef struct {
    size_t count, capacity;
    bss_matrix signatures; /* channels x BSS_MAX_SOURCES */
    bool heard[BSS_MAX_SOURCES];
    bool fixed;  /* the user chose the count */
    bool steady; /* the sources were seldom keyed */
    /* Of the source that each port last carried; no windows if that was another method's. */
    bss_source_stats stats[BSS_MAX_SOURCES];
} bss_port_table;

/* Forgets every source but those that another method had on its ports. */
void bss_inherit_ports(bss_port_table* table, const bss_ports* ports);

/* Notes the signatures of the lock's sources, as of its epoch. Other ports keep theirs. */
void bss_remember_ports(bss_port_table* table, const bss_lock* lock);

/* Gives the sources of a new lock the ports that they had, and the rest free ports, strongest
 * first. Sources that are silent now are carried over while there is room. Those that are not
 * distinct get no new port. */
void bss_assign_ports(bss_port_table* table, bss_lock* lock);
