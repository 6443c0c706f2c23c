/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/hop_points.h"

#include "base/random.h"
#include "math/quantile.h"

enum { NEIGHBOURS = 9, PROBES = 512, PEAK_REACH = 5 /* bins */ };

/* How many of the 3 x 3 cells are independent, given that slices and bins overlap. */
static const double independent_cells = 7;
/* The floor is read from the quietest places: this quantile, so many deviations below the mean. */
static const double quiet_share = 0.1;
static const double quiet_deviations = 1.28;
/* The most power of other sources that a point may hold, beside that of its own. */
static const double most_interference = 0.2;
/* The antennas' responses are taken to be steady to about a degree. */
static const double least_uncertainty = 2e-4;

/* The direction with most power in the cells around one, and the mean power left outside it. */
static float principal_direction(const bss_spectrogram* spectrogram, size_t slice, size_t bin,
                                 float complex* direction)
{
    const size_t channels = spectrogram->channels;
    float complex cells[BSS_MAX_CHANNELS][NEIGHBOURS];
    float powers[NEIGHBOURS] = {0};
    for (size_t c = 0; c < channels; c++) {
        for (size_t i = 0; i < NEIGHBOURS; i++) {
            const float* real =
                bss_spectrogram_cells(spectrogram, slice - 1 + i / 3, c) + bin - 1 + i % 3;
            cells[c][i] = CMPLXF(real[0], real[spectrogram->bins]);
            powers[i] += real[0] * real[0] + real[spectrogram->bins] * real[spectrogram->bins];
        }
    }
    size_t strongest = 0;
    float total = 0;
    for (size_t i = 0; i < NEIGHBOURS; i++) {
        strongest = powers[i] > powers[strongest] ? i : strongest;
        total += powers[i];
    }
    /* Power iteration, from the strongest cell. */
    float complex beam[NEIGHBOURS] = {0};
    for (size_t c = 0; c < channels; c++) {
        for (size_t i = 0; i < NEIGHBOURS; i++) {
            beam[i] += conjf(cells[c][strongest]) * cells[c][i];
        }
    }
    bss_direction estimate;
    for (size_t c = 0; c < channels; c++) {
        float complex sum = 0;
        for (size_t i = 0; i < NEIGHBOURS; i++) {
            sum += cells[c][i] * conjf(beam[i]);
        }
        estimate.at[c] = sum;
    }
    if (spectrogram->type == BSS_REAL) {
        estimate = bss_direction_standard(estimate, channels, BSS_REAL);
    }
    bss_direction_normalise(&estimate, channels);
    for (size_t c = 0; c < channels; c++) {
        direction[c] = (float complex)estimate.at[c];
    }
    float along = 0;
    for (size_t i = 0; i < NEIGHBOURS; i++) {
        float complex sum = 0;
        for (size_t c = 0; c < channels; c++) {
            sum += conjf(direction[c]) * cells[c][i];
        }
        along += crealf(sum) * crealf(sum) + cimagf(sum) * cimagf(sum);
    }
    return total > along ? (total - along) / NEIGHBOURS : 0;
}

/* The mean of a chi-squared power over this many dimensions, from its quiet quantile. */
static double mean_from_quiet(float* powers, size_t count, double dimensions)
{
    return bss_quantile(powers, count, quiet_share) /
           bss_gamma_quantile(dimensions, -quiet_deviations);
}

/* Returns the power of the floor on each channel, and sets points->noise. The two differ where a
 * source covers the whole band, which the floor includes and the noise does not. */
static double measure_floor(bss_hop_points* self, const bss_spectrogram* spectrogram)
{
    const double channels = (double)spectrogram->channels;
    bss_random random = bss_random_seeded(0, 0);
    float powers[PROBES];
    float leftovers[PROBES];
    size_t count = 0;
    for (int probe = 0; probe < PROBES; probe++) {
        const size_t slice = 1 + bss_random_below(&random, spectrogram->slices - 2);
        const size_t bin = 1 + bss_random_below(&random, bss_spectrogram_own_bins(spectrogram) - 2);
        float complex direction[BSS_MAX_CHANNELS];
        powers[count] = bss_spectrogram_row(spectrogram, spectrogram->power, slice)[bin];
        leftovers[count] = principal_direction(spectrogram, slice, bin, direction);
        count += leftovers[count] > 0; /* a gap in the samples says nothing of the noise */
    }
    const double floor = mean_from_quiet(powers, count, independent_cells * channels) / channels;
    /* The principal direction takes more than its share of mere noise. */
    const double overfit = 1.5;
    const double spare = channels - 1;
    self->noise =
        fmin(floor, overfit * mean_from_quiet(leftovers, count, independent_cells * spare) / spare);
    return floor;
}

/* Lists the bins of a slice's peaks. The ripples on the skirts of a strong signal are none: a peak
 * is either near the strongest in power, or well above the bins on both sides. */
static size_t find_peaks(const bss_spectrogram* spectrogram, size_t slice, float threshold,
                         uint16_t* peaks)
{
    const float* power = bss_spectrogram_row(spectrogram, spectrogram->power, slice);
    const size_t end = bss_spectrogram_own_bins(spectrogram) - 1;
    size_t count = 0;
    float strongest = 0;
    for (size_t bin = 1; bin < end; bin++) {
        peaks[count] = (uint16_t)bin;
        count += (power[bin] > threshold) & (power[bin] > power[bin - 1]) &
                 (power[bin] >= power[bin + 1]);
    }
    for (size_t i = 0; i < count; i++) {
        strongest = fmaxf(strongest, power[peaks[i]]);
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t bin = peaks[i];
        const float beside =
            fmaxf(power[bin - bss_min(bin, PEAK_REACH)], power[bss_min(bin + PEAK_REACH, end)]);
        peaks[kept] = peaks[i];
        kept += power[bin] > 0.05F * strongest || power[bin] > 3 * beside;
    }
    return kept;
}

static void add_point(bss_hop_points* self, const bss_spectrogram* spectrogram, size_t slice,
                      size_t bin)
{
    const double spare = (double)(spectrogram->channels - 1);
    const double most_impurity = 0.2 * pow(spare, 0.8);
    bss_hop_point* point = &self->at[self->count];
    const double total = bss_spectrogram_row(spectrogram, spectrogram->power, slice)[bin];
    const double leftover = principal_direction(spectrogram, slice, bin, point->direction);
    const double impurity = fmax(leftover, spare * self->noise / 2) / (total - leftover);
    /* What noise does not account for is another source, and averages out more slowly. */
    const double interference = fmax(leftover - 2 * spare * self->noise, 0) / (total - leftover);
    self->peak_power += total;
    if (impurity >= 0 && impurity < most_impurity && interference < most_interference) {
        /* A real direction is seen in the real and the imaginary parts alike. */
        const double snapshots = (independent_cells - 2) * (spectrogram->type == BSS_REAL ? 2 : 1);
        point->uncertainty =
            (float)(impurity / snapshots + interference * 0.25 + least_uncertainty);
        point->power = (float)total;
        point->clean = impurity < most_impurity / 2 && interference < most_interference / 6;
        point->slice = (uint32_t)slice;
        point->bin = (uint32_t)bin;
        self->count++;
    }
}

void bss_hop_points_find(bss_hop_points* self, bss_spectrogram* spectrogram)
{
    bss_spectrogram_measure_power(spectrogram);
    self->count = 0;
    self->peak_power = self->noise = 0;
    if (spectrogram->slices < 3) {
        return;
    }
    /* Noise reaches this about once in a million cells. Below 1e-7 there is only rounding. */
    const double channels = (double)spectrogram->channels;
    const float threshold =
        (float)fmax(measure_floor(self, spectrogram) * (3 + 1.7 * channels), 1e-7);
    uint16_t peaks[BSS_LONGEST_SLICE / 2 + 1] = {0};
    for (size_t t = 1; t + 1 < spectrogram->slices; t++) {
        const size_t count = find_peaks(spectrogram, t, threshold, peaks);
        /* Each slice has its share of the list, and takes evenly from its peaks if that is short.
         */
        const size_t quota = BSS_MAX_POINTS * t / (spectrogram->slices - 2) - self->count;
        const size_t taken = bss_min(count, quota);
        for (size_t i = 0; i < taken; i++) {
            add_point(self, spectrogram, t, peaks[(i * count + t % count) / taken]);
        }
    }
}
