/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Where in the input the AIS channels are listened for: from the centre's frequency if that is
 * known, and otherwise from where messages turn up. */
#pragma once

#include <gnuradio/bss/core/ais_receiver.h>

enum { BSS_AIS_MAX_SUBBANDS = 6 }; /* two channels, and their mirror images or four on trial */

typedef struct {
    bool in_use;
    bool mirrored;  /* where the channel would be if I and Q were swapped */
    bool shared;    /* it serves either way */
    bool ambiguous; /* what it hears does not tell which way I and Q are */
    bool nominal;   /* placed by the centre's frequency, not by what was heard */
    double centre;  /* Hz from the input's centre */
    double since;   /* seconds, when it was put on trial */
} bss_ais_subband;

typedef enum {
    BSS_AIS_GIVEN,
    BSS_AIS_SEARCHING, /* 162 MHz is assumed, and other places are tried */
    BSS_AIS_ONE_FOUND, /* the other channel may be on either side */
    BSS_AIS_BOTH_FOUND,
} bss_ais_knowledge;

typedef struct {
    double rate;
    bool audio;
    bss_ais_iq iq;
    double frequency; /* Hz, of the input's centre, as far as is known */
    bss_ais_knowledge knowledge;
    double first_found; /* Hz from the centre */
    int mirror_lead;    /* messages heard only if I and Q are swapped, less those only if not */
    bss_ais_subband subbands[BSS_AIS_MAX_SUBBANDS];
} bss_ais_band_plan;

bss_ais_band_plan bss_ais_band_plan_for(const bss_ais_receiver_config* config);

/* Starts afresh at a frequency, or at BSS_AIS_UNKNOWN_FREQUENCY. Returns whether the band holds a
 * channel. */
bool bss_ais_plan_band(bss_ais_band_plan* plan, double frequency);

/* Hz from the input's centre to the middle of the nominal subbands on one side of the mirror. */
double bss_ais_pair_centre(const bss_ais_band_plan* plan, bool mirrored);

/* Whether a burst so many Hz from the centre is already heard. */
bool bss_ais_is_covered(const bss_ais_band_plan* plan, double centre);

/* While searching, puts a subband on trial at `time` seconds, in place of one that has had its
 * chance if need be. Returns its index, or -1. */
int bss_ais_try_subband(bss_ais_band_plan* plan, double centre, double time);

/* Learns from a message. Returns a bit for each subband that has newly come into use. */
unsigned bss_ais_plan_hear(bss_ais_band_plan* plan, const bss_ais_subband* heard);

/* A, B, C or D. */
char bss_ais_channel_name(const bss_ais_band_plan* plan, const bss_ais_subband* subband);

/* One sentence on what is being listened to, for a run that has received nothing. */
void bss_ais_describe_plan(const bss_ais_band_plan* plan, char* text, size_t size);
