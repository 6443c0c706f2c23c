/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/envelope.h"

#include "base/numbers.h"
#include "detect/plateaus.h"
#include "scan/beats.h"
#include "scan/profile.h"

enum { FEWEST_INSTANTS = 32 };

/* FM has a kurtosis of 1, shaped PSK 1.3, three FM signals together 1.67, and noise 2. */
static const double STEADIER_THAN_NOISE = 1.75;
static const double CONSTANT = 1.25;
static const double MOSTLY_CARRIER = 0.8;
static const double DEVIATIONS = 3;
/* A correlation of envelopes. Slow keying has few independent instants, and gives half of it. */
static const double RELATED = 0.4;
static const double TAKING_TURNS = 3.5; /* deviations below 0: once in 4000 by chance */
/* Of the spectra of a source and of the noise. A signal with a tenth of guard band has less. */
static const double NOISE_OVERLAP = 0.93;
/* Independent samples. The window sees as far ahead, and they give the kurtosis to 0.06. */
static const double LASTING = 1000;

/* Within the source, and with no other's edge. */
static bss_span longest_stretch(const bss_sources* sources, bss_span own)
{
    bss_span longest = {0, 0};
    for (bss_span stretch = own; stretch.first < own.end;
         stretch = (bss_span){stretch.end, own.end}) {
        for (size_t i = 0; i < sources->count; i++) {
            stretch.end = bss_span_next_edge(sources->at[i].frames, stretch.first, stretch.end);
        }
        longest = bss_span_length(stretch) > bss_span_length(longest) ? stretch : longest;
    }
    return longest;
}

/* The instants lie about an independent sample apart, or more. */
static void sample(const bss_tuned* tuned, bss_span frames, const bss_signature* weights,
                   bss_envelope* envelope)
{
    const size_t stride = bss_next_power_of_two(bss_max(
        bss_divide_up(bss_span_length(frames), BSS_ENVELOPE_POINTS), (size_t)(0.5 / tuned->worth)));
    envelope->spacing = (int64_t)stride * tuned->decimation;
    envelope->first =
        (int64_t)bss_round_up(tuned->origin + frames.first * tuned->decimation, envelope->spacing);
    for (int64_t frame = (envelope->first - tuned->origin) / tuned->decimation; frame < frames.end;
         frame += (int64_t)stride) {
        double complex output = 0;
        for (size_t c = 0; c < tuned->signals.count; c++) {
            output += conj(weights->at[c]) * ((const float complex*)tuned->signals.at[c])[frame];
        }
        envelope->at[envelope->count++] = (float)bss_power(output);
    }
}

/* Gaussian noise beside a signal with the share s of the power gives 2 + s^2 (kurtosis - 2). */
static double kurtosis_of(const bss_envelope* envelope, double noise)
{
    double mean = 0;
    double square = 0;
    for (size_t i = 0; i < envelope->count; i++) {
        mean += envelope->at[i] / (double)envelope->count;
        square += pow(envelope->at[i], 2) / (double)envelope->count;
    }
    const double share = fmax(1 - noise / mean, 0.5);
    return 2 + (square / (mean * mean) - 2) / (share * share);
}

void bss_measure_envelopes(const bss_sample_kernels* kernels, const bss_tuned* tuned,
                           bss_sources* sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        bss_envelope* envelope = &sources->at[i].envelope;
        const bss_span frames = longest_stretch(sources, sources->at[i].frames);
        bss_mixture mixture;
        bss_sources_mixture(sources, frames, &mixture);
        const bss_member* member = bss_mixture_member(&mixture, i);
        envelope->count = 0;
        envelope->kurtosis = NAN;
        envelope->is_line = false;
        if (!member || (double)bss_span_length(frames) * tuned->worth < FEWEST_INSTANTS) {
            continue;
        }
        bss_matrix inverse;
        bss_signature weights;
        bss_mixture_invert(&mixture, tuned->signals.count, &inverse);
        const double rest = bss_member_weights(member, &inverse, &weights);
        sample(tuned, frames, &weights, envelope);
        envelope->kurtosis = kurtosis_of(envelope, rest);
        envelope->is_line = envelope->kurtosis < STEADIER_THAN_NOISE &&
                            bss_carrier_share(kernels, tuned, frames, member, &inverse) >
                                MOSTLY_CARRIER * member->power / (member->power + rest);
    }
}

/* Over n instants, the kurtosis of noise scatters by 2 / sqrt(n). */
bool bss_is_no_sidelobe(const bss_envelope* envelope)
{
    const double by_chance = 2 - DEVIATIONS * 2 / sqrt((double)envelope->count);
    return envelope->kurtosis < fmin(STEADIER_THAN_NOISE, by_chance) && !envelope->is_line;
}

bool bss_are_unrelated(const bss_envelope* a, const bss_envelope* b)
{
    const bss_envelope* coarse = a->spacing > b->spacing ? a : b;
    const bss_envelope* fine = coarse == a ? b : a;
    double count = 0;
    double sums[2] = {0};
    double squares[2] = {0};
    double product = 0;
    for (size_t i = 0; i < coarse->count && fine->count > 0; i++) {
        const int64_t since = coarse->first + (int64_t)i * coarse->spacing - fine->first;
        if (since >= 0 && since / fine->spacing < (int64_t)fine->count) {
            const double powers[2] = {coarse->at[i], fine->at[since / fine->spacing]};
            for (size_t k = 0; k < 2; k++) {
                sums[k] += powers[k];
                squares[k] += powers[k] * powers[k];
            }
            product += powers[0] * powers[1];
            count++;
        }
    }
    const double covariance = count * product - sums[0] * sums[1];
    const double variances =
        (count * squares[0] - sums[0] * sums[0]) * (count * squares[1] - sums[1] * sums[1]);
    const double correlation = covariance / sqrt(variances);
    /* Two that are steady correlate by their common ramps alone. */
    const bool may_rise_together =
        fmax(a->kurtosis, b->kurtosis) > CONSTANT && correlation > RELATED;
    return count >= FEWEST_INSTANTS && !a->is_line && !b->is_line && !may_rise_together &&
           correlation > -fmin(RELATED, TAKING_TURNS / sqrt(count));
}

/* Bhattacharyya's coefficient, squared, over all that is searched. */
static double overlap_with_noise(const bss_floor* floor, const bss_tuned* tuned,
                                 const bss_source* source)
{
    const size_t points = bss_spectrum_points(tuned->slice);
    double common = 0;
    double own = 0;
    for (size_t i = 0; i < points; i++) {
        const int64_t bin = bss_point_bin(tuned->slice, i);
        if (bss_span_holds(tuned->bins, bin)) {
            common += sqrt((double)source->spectrum[i] * floor->power[bin]);
            own += source->spectrum[i];
        }
    }
    const double step = (double)bss_slice_size(tuned->slice) / (double)points;
    return common * common * step / (own * bss_floor_in(floor, tuned->looked_at));
}

static bool is_noise(const bss_floor* floor, const bss_tuned* tuned, const bss_source* source)
{
    if (source->track != BSS_NO_TRACK || source->heard * tuned->worth < LASTING ||
        !(overlap_with_noise(floor, tuned, source) > NOISE_OVERLAP)) {
        return false;
    }
    const bss_signals own =
        bss_signals_part(&tuned->signals, source->frames.first, bss_span_length(source->frames));
    return fabs(bss_direction_waveform(floor->kernels, &own, 0, tuned->worth).kurtosis) <
           2 - STEADIER_THAN_NOISE;
}

void bss_drop_noise(const bss_floor* floor, const bss_tuned* tuned, bss_sources* sources)
{
    size_t kept = 0;
    for (const bss_source* source = sources->at; source < sources->at + sources->count; source++) {
        if (!is_noise(floor, tuned, source) && sources->at + kept++ != source) {
            sources->at[kept - 1] = *source;
        }
    }
    sources->count = kept;
}
