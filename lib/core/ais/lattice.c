/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/lattice.h"

#include <string.h>

enum {
    MAX_FORKS = BSS_AIS_MAX_USERS * BSS_AIS_MAX_SYMBOLS,
    LATEST_MERGE = 8, /* symbols after a frame, by which its competitors have met it */
    MAX_MERGES = 4 * BSS_AIS_MAX_COMPETITORS, /* looked at; some concern other users */
};

#define HOPELESS 12.0F /* nats: a competitor so far behind is not worth a look */

void bss_ais_lattice_init(bss_ais_lattice* lattice, bss_arena* arena)
{
    lattice->forks = bss_arena_take_raw(arena, MAX_FORKS, sizeof *lattice->forks);
    lattice->nodes =
        bss_arena_take_raw(arena, (size_t)MAX_FORKS * BSS_AIS_MAX_BEAM + 1, sizeof *lattice->nodes);
}

bss_ais_fork* bss_ais_lattice_fork(bss_ais_lattice* lattice, int user, int symbol)
{
    bss_ais_fork* fork = &lattice->forks[lattice->length];
    bss_ais_node* nodes = lattice->length++ ? fork[-1].nodes + fork[-1].count : lattice->nodes;
    *fork = (bss_ais_fork){.nodes = nodes, .user = user, .symbol = symbol};
    return fork;
}

static int8_t symbol_of(const bss_ais_fork* fork, int child)
{
    return child < fork->count ? -1 : 1;
}

static const bss_ais_node* node_of(const bss_ais_fork* fork, int child)
{
    return &fork->nodes[child < fork->count ? child : child - fork->count];
}

void bss_ais_lattice_trace(bss_ais_lattice* lattice, int child, bss_ais_track* const* tracks)
{
    for (int at = lattice->length - 1; at >= 0; at--) {
        bss_ais_fork* fork = &lattice->forks[at];
        fork->best = child;
        tracks[fork->user]->symbols[fork->symbol] = symbol_of(fork, child);
        child = node_of(fork, child)->parent;
    }
}

static float difference_at(const bss_ais_lattice* lattice, int at)
{
    return node_of(&lattice->forks[at], lattice->forks[at].best)->metric_difference;
}

/* The forks where a competitor came closest to the best path, closest first. */
static int closest_merges(const bss_ais_lattice* lattice, int user, int frame_end,
                          int merges[MAX_MERGES + 1])
{
    int count = 0;
    for (int at = 1; at < lattice->length; at++) {
        if (lattice->forks[at].user == user &&
            lattice->forks[at].symbol > frame_end + LATEST_MERGE) {
            break;
        }
        const float metric_difference = difference_at(lattice, at);
        if (metric_difference > HOPELESS) {
            continue;
        }
        int place = count;
        for (; place > 0 && difference_at(lattice, merges[place - 1]) > metric_difference;
             place--) {
            merges[place] = merges[place - 1];
        }
        merges[place] = at;
        count += count < MAX_MERGES;
    }
    return count;
}

/* Writes the competitor that merged at a fork over `symbols`. Returns whether the frame changed. */
static bool follow_competitor(const bss_ais_lattice* lattice, int merge, int user, int frame_end,
                              int8_t* symbols)
{
    const bss_ais_fork* fork = &lattice->forks[merge];
    int child = node_of(fork, fork->best)->competitor;
    bool changed = false;
    while (fork != lattice->forks && child != (--fork)->best) {
        if (fork->user == user && symbols[fork->symbol] != symbol_of(fork, child)) {
            symbols[fork->symbol] = symbol_of(fork, child);
            changed |= fork->symbol >= BSS_AIS_DATA_START - BSS_AIS_FLAG_SYMBOLS &&
                       fork->symbol < frame_end;
        }
        child = node_of(fork, child)->parent;
    }
    return changed;
}

int bss_ais_lattice_competitors(const bss_ais_lattice* lattice, int user,
                                const bss_ais_track* track,
                                bss_ais_competing_path competitors[BSS_AIS_MAX_COMPETITORS])
{
    int merges[MAX_MERGES + 1];
    const int merge_count = closest_merges(lattice, user, track->frame_end, merges);
    int count = 0;
    for (int i = 0; i < merge_count && count < BSS_AIS_MAX_COMPETITORS; i++) {
        bss_ais_competing_path* competitor = &competitors[count];
        memcpy(competitor->symbols, track->symbols, sizeof competitor->symbols);
        competitor->metric_difference = difference_at(lattice, merges[i]);
        count += follow_competitor(lattice, merges[i], user, track->frame_end, competitor->symbols);
    }
    return count;
}
