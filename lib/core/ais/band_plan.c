/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/band_plan.h"

#include "ais/standard.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* All in Hz. */
#define LONG_RANGE_FREQUENCY 156.8e6 /* midway between channels 75 and 76 */
#define ALIASING 1e3                 /* by which a channel's centre may lie past the band's edge */
#define SAME_PLACE 3e3               /* one subband hears both, whatever the radio's error */
#define SAME_PLACE_OTHER_NAME 12e3   /* the radio's error could explain the difference */
#define CHANNEL_SPACING (2 * BSS_AIS_CHANNEL_OFFSET)
#define NARROW_RATE 64e3 /* too little for both channels, so most likely tuned to one */

#define TRIAL_SECONDS 0.4 /* by which the burst that prompted a trial has been decoded */

enum { DECISIVE_LEAD = 4 }; /* messages, for one side of the mirror */

static bool is_long_range(const bss_ais_band_plan* plan)
{
    return !plan->audio && plan->frequency < (LONG_RANGE_FREQUENCY + BSS_AIS_FREQUENCY) / 2;
}

static double pair_frequency(const bss_ais_band_plan* plan)
{
    return is_long_range(plan) ? LONG_RANGE_FREQUENCY : BSS_AIS_FREQUENCY;
}

double bss_ais_pair_centre(const bss_ais_band_plan* plan, bool mirrored)
{
    return (mirrored ? -1 : 1) * (pair_frequency(plan) - plan->frequency);
}

char bss_ais_channel_name(const bss_ais_band_plan* plan, const bss_ais_subband* subband)
{
    const double frequency = plan->frequency + (subband->mirrored ? -1 : 1) * subband->centre;
    return (is_long_range(plan) ? "CD" : "AB")[frequency > pair_frequency(plan)];
}

static bool is_in_band(const bss_ais_band_plan* plan, double centre)
{
    return fabs(centre) <= plan->rate / 2 + ALIASING;
}

/* Returns its index, or -1 if all are in use. */
static int add_subband(bss_ais_band_plan* plan, bss_ais_subband subband)
{
    for (int i = 0; i < BSS_AIS_MAX_SUBBANDS; i++) {
        if (!plan->subbands[i].in_use) {
            plan->subbands[i] = subband;
            plan->subbands[i].in_use = true;
            return i;
        }
    }
    return -1;
}

/* Returns whether a subband on the other side of the mirror already hears this one's bursts. */
static bool share_with_image(bss_ais_band_plan* plan, bss_ais_subband* subband)
{
    bool shared = false;
    for (bss_ais_subband* other = plan->subbands; other->in_use; other++) {
        if (other->mirrored == subband->mirrored) {
            continue;
        }
        const double distance = fabs(other->centre - subband->centre);
        const bool same_name =
            bss_ais_channel_name(plan, other) == bss_ais_channel_name(plan, subband);
        if (same_name && distance < 2 * BSS_AIS_LARGEST_ERROR) {
            other->ambiguous = subband->ambiguous = true;
        }
        if (distance < (same_name ? SAME_PLACE : SAME_PLACE_OTHER_NAME)) {
            other->ambiguous = other->shared = shared = true;
        }
    }
    return shared;
}

static void add_nominal_subbands(bss_ais_band_plan* plan, bool mirrored)
{
    for (int upper = 0; upper < 2; upper++) {
        const double side = upper != mirrored ? BSS_AIS_CHANNEL_OFFSET : -BSS_AIS_CHANNEL_OFFSET;
        bss_ais_subband subband = {.mirrored = mirrored,
                                   .nominal = true,
                                   .centre = bss_ais_pair_centre(plan, mirrored) + side};
        if (!share_with_image(plan, &subband) && is_in_band(plan, subband.centre)) {
            add_subband(plan, subband);
        }
    }
}

/* With no frequency to go by, nothing can tell which way I and Q are. */
static bss_ais_subband unplanned_subband(const bss_ais_band_plan* plan, double centre, double time)
{
    return (bss_ais_subband){.mirrored = plan->iq == BSS_AIS_IQ_SWAPPED,
                             .shared = true,
                             .ambiguous = true,
                             .centre = centre,
                             .since = time};
}

bss_ais_band_plan bss_ais_band_plan_for(const bss_ais_receiver_config* config)
{
    const int lead = config->iq == BSS_AIS_IQ_SWAPPED  ? DECISIVE_LEAD
                     : config->iq == BSS_AIS_IQ_NORMAL ? -DECISIVE_LEAD
                                                       : 0;
    return (bss_ais_band_plan){config->rate, config->audio, config->iq, .mirror_lead = lead};
}

bool bss_ais_plan_band(bss_ais_band_plan* plan, double frequency)
{
    const bool unknown = isnan(frequency);
    *plan = (bss_ais_band_plan){plan->rate,
                                plan->audio,
                                plan->iq,
                                unknown ? BSS_AIS_FREQUENCY : frequency,
                                unknown ? BSS_AIS_SEARCHING : BSS_AIS_GIVEN,
                                .mirror_lead = plan->mirror_lead};
    if (plan->audio) {
        add_subband(plan, unplanned_subband(plan, 0, 0));
        return true;
    }
    if (plan->mirror_lead < DECISIVE_LEAD) {
        add_nominal_subbands(plan, false);
    }
    if (plan->mirror_lead > -DECISIVE_LEAD) {
        add_nominal_subbands(plan, true);
    }
    if (unknown && plan->rate < NARROW_RATE) {
        add_subband(plan, unplanned_subband(plan, 0, INFINITY));
    }
    return plan->subbands[0].in_use;
}

static bool is_near(double a, double b)
{
    return fabs(a - b) <= BSS_AIS_LARGEST_ERROR;
}

bool bss_ais_is_covered(const bss_ais_band_plan* plan, double centre)
{
    for (int i = 0; i < BSS_AIS_MAX_SUBBANDS; i++) {
        const bss_ais_subband* subband = &plan->subbands[i];
        if (subband->in_use && is_near(remainder(centre - subband->centre, plan->rate), 0)) {
            return true;
        }
    }
    return false;
}

int bss_ais_try_subband(bss_ais_band_plan* plan, double centre, double time)
{
    /* Radios are mostly tuned to the marine band's raster. */
    const double off_raster = remainder(centre, BSS_AIS_CHANNEL_OFFSET);
    const bss_ais_subband subband = unplanned_subband(
        plan, fabs(off_raster) < SAME_PLACE ? centre - off_raster : round(centre), time);
    int index = add_subband(plan, subband);
    if (index < 0) {
        double oldest = time - TRIAL_SECONDS;
        for (int i = 0; i < BSS_AIS_MAX_SUBBANDS; i++) {
            if (!plan->subbands[i].nominal && plan->subbands[i].since < oldest) {
                oldest = plan->subbands[i].since;
                index = i;
            }
        }
        if (index >= 0) {
            plan->subbands[index].in_use = false;
            add_subband(plan, subband);
        }
    }
    return index;
}

/* Once the messages have shown which way I and Q are, the other side is no longer listened to. */
static void settle_mirror(bss_ais_band_plan* plan, const bss_ais_subband* heard)
{
    if (heard->ambiguous || abs(plan->mirror_lead) >= DECISIVE_LEAD) {
        return;
    }
    plan->mirror_lead += heard->mirrored ? 1 : -1;
    for (int i = 0; i < BSS_AIS_MAX_SUBBANDS && abs(plan->mirror_lead) == DECISIVE_LEAD; i++) {
        bss_ais_subband* subband = &plan->subbands[i];
        subband->in_use &= subband->shared || subband->mirrored == heard->mirrored;
    }
}

/* Keeps the subbands at these places, and no others. */
static void keep_only(bss_ais_band_plan* plan, const double* centres, int count)
{
    for (int i = 0; i < BSS_AIS_MAX_SUBBANDS; i++) {
        bool wanted = false;
        for (int c = 0; c < count; c++) {
            wanted |= is_near(plan->subbands[i].centre, centres[c]);
        }
        plan->subbands[i].in_use &= wanted;
    }
}

/* Takes the middle of the two channels to be so many Hz from the input's centre. */
static void place_pair(bss_ais_band_plan* plan, double middle)
{
    plan->frequency = BSS_AIS_FREQUENCY + (plan->iq == BSS_AIS_IQ_SWAPPED ? middle : -middle);
}

static bool is_on_trial(const bss_ais_band_plan* plan, double centre)
{
    for (int i = 0; i < BSS_AIS_MAX_SUBBANDS; i++) {
        const bss_ais_subband* subband = &plan->subbands[i];
        if (subband->in_use && !subband->nominal && is_near(subband->centre, centre)) {
            return true;
        }
    }
    return false;
}

/* Until the second channel is heard, it is taken to be where a burst has been seen, or else on the
 * side that the band holds, or else above. */
static unsigned find_first_channel(bss_ais_band_plan* plan, const bss_ais_subband* heard)
{
    const double centres[] = {heard->centre - CHANNEL_SPACING, heard->centre + CHANNEL_SPACING,
                              heard->centre};
    plan->knowledge = BSS_AIS_ONE_FOUND;
    plan->first_found = heard->centre;
    keep_only(plan, centres, 3);
    if (!heard->nominal) {
        const bool other_is_below =
            is_in_band(plan, centres[0]) &&
            ((is_on_trial(plan, centres[0]) && !is_on_trial(plan, centres[1])) ||
             !is_in_band(plan, centres[1]));
        const bool other_is_unheld = !is_in_band(plan, centres[0]) && !is_in_band(plan, centres[1]);
        const bool below = other_is_unheld ? heard->mirrored : other_is_below;
        place_pair(plan, (heard->centre + centres[!below]) / 2);
    }
    unsigned added = 0;
    for (int side = 0; side < 2; side++) {
        if (is_in_band(plan, centres[side]) && !bss_ais_is_covered(plan, centres[side])) {
            const int index = add_subband(plan, unplanned_subband(plan, centres[side], 0));
            added |= index >= 0 ? 1U << index : 0;
        }
    }
    return added;
}

unsigned bss_ais_plan_hear(bss_ais_band_plan* plan, const bss_ais_subband* heard)
{
    settle_mirror(plan, heard);
    if (plan->knowledge == BSS_AIS_SEARCHING && !plan->audio) {
        return find_first_channel(plan, heard);
    }
    if (plan->knowledge == BSS_AIS_ONE_FOUND &&
        is_near(fabs(heard->centre - plan->first_found), CHANNEL_SPACING)) {
        plan->knowledge = BSS_AIS_BOTH_FOUND;
        keep_only(plan, (double[]){plan->first_found, heard->centre}, 2);
        place_pair(plan, (plan->first_found + heard->centre) / 2);
    }
    return 0;
}

void bss_ais_describe_plan(const bss_ais_band_plan* plan, char* text, size_t size)
{
    bool listening = false;
    for (int i = 0; i < BSS_AIS_MAX_SUBBANDS; i++) {
        listening |= plan->subbands[i].in_use;
    }
    if (plan->audio) {
        snprintf(text, size, "the input was taken as a discriminator's audio at %.0f S/s",
                 plan->rate);
    } else if (plan->knowledge == BSS_AIS_SEARCHING) {
        snprintf(text, size,
                 "the input was taken as I/Q at %.0f S/s; with no frequency given, %.0f MHz was "
                 "assumed and the rest of the band searched",
                 plan->rate, plan->frequency / 1e6);
    } else {
        snprintf(text, size, "the input was taken as I/Q at %.0f S/s around %.4f MHz%s", plan->rate,
                 plan->frequency / 1e6, listening ? "" : ", which holds no AIS channel");
    }
}
