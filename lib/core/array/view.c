/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/view.h"

#include "base/numbers.h"

#include <string.h>

enum { PIECE_FRAMES = 4096, MARGIN_FRAMES = 256 };

/* Of the tuned band: the most that the signals may fill, and where a real band is put. */
static const double most_occupancy = 0.5;
static const double real_intermediate = 0.25;

static size_t decimation_for(double width, size_t most)
{
    size_t decimation = 1;
    while (2 * decimation <= most && 2 * (double)decimation * width <= most_occupancy) {
        decimation *= 2;
    }
    return decimation;
}

bss_band bss_band_for(bss_sample_type type, double centre, double width, size_t most_decimation)
{
    if (type == BSS_COMPLEX) {
        const size_t decimation = decimation_for(width, most_decimation);
        return (bss_band){decimation, decimation > 1 ? centre : 0, 0};
    }
    /* Shifting by half the rate mirrors a real signal, and keeps it real. */
    const double edge = round(2 * centre) / 2;
    const size_t low = decimation_for(2 * fabs(centre - edge) + width, most_decimation);
    const bss_band low_pass = {low, low > 1 ? edge : 0, 0};
    bss_band band_pass = {decimation_for(2 * width, most_decimation), centre, real_intermediate};
    /* The band's mirror image must stay in the filter's stopband. */
    while (band_pass.decimation > 1 &&
           fmin(centre, 0.5 - centre) * (double)band_pass.decimation < real_intermediate) {
        band_pass.decimation /= 2;
    }
    return band_pass.decimation > 2 * low_pass.decimation ? band_pass : low_pass;
}

double bss_band_delay_scale(bss_band band)
{
    return band.intermediate > 0 ? band.intermediate / band.centre : (double)band.decimation;
}

static bss_tuning tuning_of(bss_band band)
{
    /* Skirts that cross at the band's edge keep white noise nearly white. A real band's must not
     * cross, or its mirror image would beat with it. */
    const double edge = 1 / (2 * (double)band.decimation);
    return band.intermediate > 0
               ? (bss_tuning){band.centre, (double)band.decimation, 0.44 * edge, 0.52 * edge, 0}
               : (bss_tuning){band.centre, (double)band.decimation, 0.7 * edge, 1.4 * edge, 0};
}

static size_t latency_of(bss_band band)
{
    const bss_tuning tuning = tuning_of(band);
    return band.decimation > 1 ? bss_tuner_latency(&tuning) : 0;
}

bss_viewer bss_viewer_take(bss_arena* arena, bss_sample_type type, size_t channels,
                           size_t most_samples, size_t history)
{
    return (bss_viewer){
        bss_aligner_take(arena, type, channels, most_samples + MARGIN_FRAMES, history),
        bss_tuner_take(arena, type, channels),
        bss_signals_take(arena, BSS_COMPLEX, channels, most_samples + MARGIN_FRAMES), most_samples};
}

bss_stretch bss_common_stretch(const bss_alignment* alignment, const bss_channel_list* channels,
                               const bss_window* window, ptrdiff_t offset, size_t frames)
{
    const bss_extent extent = bss_common_extent(alignment, window, channels);
    offset = offset > extent.first ? offset : extent.first;
    return (bss_stretch){window, offset,
                         extent.end > offset ? bss_min(frames, (size_t)(extent.end - offset)) : 0};
}

bss_stretch bss_stretch_near(const bss_aligner* aligner, const bss_alignment* alignment,
                             const bss_channel_list* channels, bss_stretch stretch)
{
    double first = -INFINITY;
    double end = INFINITY;
    for (size_t i = 0; i < channels->count; i++) {
        const size_t c = channels->at[i];
        const bss_extent extent = bss_aligned_extent(alignment, stretch.window, c);
        first = fmax(first, (double)extent.first);
        first =
            fmax(first, (double)bss_readable_extent(aligner, alignment, stretch.window, c).first);
        end = fmin(end, (double)extent.end);
    }
    stretch.frames = (size_t)bss_clamp(end - first, 0, (double)stretch.frames);
    stretch.offset =
        (ptrdiff_t)bss_clamp((double)stretch.offset, first, end - (double)stretch.frames);
    return stretch;
}

bss_stretch bss_inner_stretch(bss_band band, bss_stretch stretch)
{
    const size_t margin = bss_min(latency_of(band), stretch.frames / 4);
    return (bss_stretch){stretch.window, stretch.offset + (ptrdiff_t)margin,
                         stretch.frames - 2 * margin};
}

static void make_real(const bss_viewer* self, bss_band band, const bss_signals* tuned)
{
    for (size_t i = 0; i < tuned->count; i++) {
        float* samples = tuned->at[i];
        if (band.intermediate > 0) {
            self->aligner.products->rotate(samples, (const float[2]){0, 0}, 2,
                                           BSS_TWO_PI * band.intermediate, samples, tuned->frames);
        }
        for (size_t n = 0; n < tuned->frames; n++) {
            samples[n] = samples[2 * n];
        }
    }
}

bss_signals bss_view(const bss_viewer* viewer, const bss_alignment* alignment,
                     const bss_channel_list* channels, bss_band band, bss_stretch stretch)
{
    if (band.decimation == 1) {
        return bss_aligner_view(&viewer->aligner, alignment, stretch.window, channels,
                                stretch.offset, stretch.frames);
    }
    bss_signals tuned = bss_signals_part(&viewer->tuned, 0, stretch.frames / band.decimation);
    tuned.count = channels->count;
    bss_tuning tuning = tuning_of(band);
    tuning.start = (double)latency_of(band);
    bss_tuner_start(viewer->tuner, &tuning, channels->count);

    const size_t piece = bss_min(PIECE_FRAMES, band.decimation * MARGIN_FRAMES / 2);
    ptrdiff_t offset = stretch.offset - (ptrdiff_t)tuning.start;
    for (size_t done = 0; done < tuned.frames && tuned.count > 0; offset += (ptrdiff_t)piece) {
        const bss_signals aligned =
            bss_aligner_view(&viewer->aligner, alignment, stretch.window, channels, offset, piece);
        float complex* out[BSS_MAX_CHANNELS];
        for (size_t i = 0; i < tuned.count; i++) {
            out[i] = (float complex*)tuned.at[i] + done;
        }
        done += bss_tuner_run(viewer->tuner, bss_read(&aligned), piece, out);
    }
    if (viewer->aligner.scratch.type == BSS_REAL) {
        make_real(viewer, band, &tuned);
        tuned.type = BSS_REAL;
    }
    return tuned;
}
