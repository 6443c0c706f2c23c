/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/hop_tracker.h"

#include <string.h>

/* Bins below this part of a slice's peak are the skirts of a hop, not another one. */
static const float skirt = 0.1F;
/* Modulation leaves holes of up to this many bins in a hop's spectrum. */
enum { WIDEST_GAP = 2, FEWEST_SLICES = 2 };

static double centre_of(const bss_hop_band* band)
{
    return band->first_moment / band->energy;
}

static double spread_of(const bss_hop_band* band)
{
    return sqrt(fmax(band->second_moment / band->energy - pow(centre_of(band), 2), 0));
}

static void announce(const bss_hop_tracker* self, const bss_spectrogram* spectrogram,
                     const bss_hop* hop)
{
    if (hop->slices < FEWEST_SLICES) {
        return;
    }
    /* How full the first and last slices are tells where in them the hop began and ended. */
    const double step = (double)spectrogram->size / 2;
    const double full =
        hop->slices > 2
            ? (hop->band.energy - hop->first_energy - hop->last_energy) / (double)(hop->slices - 2)
            : fmax(hop->first_energy, hop->last_energy);
    const double before = step * (fmin(hop->first_energy / full, 1.25) - 0.5);
    const double after = step * (fmin(hop->last_energy / full, 1.25) - 0.5);
    const double first = (double)hop->first_centre;
    const double start = round(fmax(first - before, 0));
    const double end = fmin(first + step * (double)(hop->slices - 1) + after, (double)self->end);
    if (end < start + 1) {
        return;
    }
    bss_fields fields;
    fields.count = 0;
    bss_add_integer(&fields, "length", (int64_t)round(end - start));
    bss_add_number(&fields, "frequency",
                   bss_spectrogram_frequency(spectrogram, centre_of(&hop->band)));
    /* That of a flat band with the same spread. */
    bss_add_number(&fields, "bandwidth",
                   fmax(sqrt(12) * spread_of(&hop->band), 1) / (double)spectrogram->size);
    bss_announce(&self->listener, "hop", (uint64_t)start, self->output, &fields);
}

static size_t find_bands(const float* real, const float* imaginary, size_t bins, float threshold,
                         double unit, bss_hop_band* bands)
{
    float power[BSS_LONGEST_SLICE];
    int32_t peak_bits = 0; /* positive floats order as their bits do, and integers vectorise */
    for (size_t bin = 0; bin < bins; bin++) {
        int32_t bits = 0;
        power[bin] = real[bin] * real[bin] + imaginary[bin] * imaginary[bin];
        memcpy(&bits, &power[bin], sizeof bits);
        peak_bits = bits > peak_bits ? bits : peak_bits;
    }
    float peak = 0;
    memcpy(&peak, &peak_bits, sizeof peak);
    threshold = fmaxf(threshold, skirt * peak);

    size_t count = 0;
    size_t previous = 0;
    for (size_t bin = 0; bin < bins && peak > threshold; bin++) {
        if (__builtin_expect(power[bin] <= threshold, 1)) {
            continue;
        }
        if (count == 0 || bin > previous + 1 + WIDEST_GAP) {
            if (count == BSS_MAX_OPEN_HOPS) {
                break;
            }
            bands[count++] = (bss_hop_band){0};
        }
        const double energy = unit * power[bin];
        bands[count - 1].energy += energy;
        bands[count - 1].first_moment += energy * (double)bin;
        bands[count - 1].second_moment += energy * (double)(bin * bin);
        previous = bin;
    }
    return count;
}

/* Takes from `bands` all that lie on the hop's frequency. False if none does. */
static bool extend(bss_hop* hop, bss_hop_band* bands, size_t* count)
{
    const double centre = centre_of(&hop->band);
    const double reach = fmax(1.5, 1.5 * spread_of(&hop->band));
    double energy = 0;
    for (size_t i = *count; i-- > 0;) {
        if (fabs(centre_of(&bands[i]) - centre) < reach) {
            energy += bands[i].energy;
            hop->band.first_moment += bands[i].first_moment;
            hop->band.second_moment += bands[i].second_moment;
            bands[i] = bands[--*count];
        }
    }
    if (energy > 0) {
        hop->band.energy += energy;
        hop->last_energy = energy;
        hop->slices++;
    }
    return energy > 0;
}

void bss_hop_tracker_add(bss_hop_tracker* self, const bss_spectrogram* spectrogram, uint64_t centre,
                         const float* real, const float* imaginary, float threshold)
{
    bss_hop_band bands[BSS_MAX_OPEN_HOPS];
    size_t count = find_bands(real, imaginary, bss_spectrogram_own_bins(spectrogram), threshold,
                              spectrogram->scale * spectrogram->scale, bands);
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (extend(&self->open[i], bands, &count)) {
            self->open[kept++] = self->open[i];
        } else {
            announce(self, spectrogram, &self->open[i]);
        }
    }
    for (size_t i = 0; i < count && kept < BSS_MAX_OPEN_HOPS; i++) {
        self->open[kept++] = (bss_hop){bands[i], centre, 1, bands[i].energy, bands[i].energy};
    }
    self->count = kept;
}

void bss_hop_tracker_flush(bss_hop_tracker* self, const bss_spectrogram* spectrogram)
{
    for (size_t i = 0; i < self->count; i++) {
        announce(self, spectrogram, &self->open[i]);
    }
    self->count = 0;
}
