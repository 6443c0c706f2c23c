/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "canceller/cleaner.h"

#include "base/numbers.h"

#include <string.h>

enum {
    LEAST_CLIPPED = 8,     /* samples at one value that are no accident of a short window */
    SAMPLES_PER_BIN = 128, /* of the window, for the nulls */
};

/* Noise that clips this often has a distortion only 35 dB down, which no null can reach. */
static const double clipped_share = 1e-3;

bss_cleaner bss_cleaner_take(bss_arena* arena, const bss_jammer_canceller_config* config)
{
    const size_t margin = config->window / BSS_MARGINS_IN_WINDOW;
    const size_t most_frames = config->window + 2 * margin;
    const double threshold = pow(10, config->threshold_db / 10);
    bss_cleaner self = {.type = config->type,
                        .window = config->window,
                        .arrays = bss_array_kernels_select(),
                        .stretch = bss_padded_stretch_take(arena, config->channels, config->outputs,
                                                           most_frames, margin),
                        .exciser = bss_exciser_take(arena, most_frames, margin, threshold)};
    if (config->channels > 1) {
        self.nuller =
            bss_nuller_take(arena, &self.stretch, config->window / SAMPLES_PER_BIN, threshold);
    }
    return self;
}

/* The last window takes the margin with it, and a short one looks farther back instead. */
static void load(bss_cleaner* self, const bss_window* window)
{
    bss_padded_stretch* stretch = &self->stretch;
    const bss_sample_type type = self->type;
    stretch->first = bss_min(window->position, self->window + 2 * stretch->margin - window->frames);
    stretch->end = stretch->first + (window->last ? window->frames : self->window);
    stretch->frames = stretch->first + window->frames;
    for (size_t c = 0; c < stretch->channels; c++) {
        self->arrays->to_complex(type, stretch->at[c], window->in[c] - stretch->first * type, 1,
                                 stretch->frames);
        bss_padded_stretch_trim(stretch, stretch->at[c]);
    }
}

static double energy_of(const bss_padded_stretch* stretch, size_t channel)
{
    const float complex* samples = stretch->at[channel] + stretch->first;
    return crealf(bss_inner_product(samples, samples, stretch->end - stretch->first));
}

static void store(const bss_cleaner* self, size_t channel, float* out)
{
    const bss_padded_stretch* stretch = &self->stretch;
    const float* samples = (const float*)(stretch->at[channel] + stretch->first);
    const size_t frames = stretch->end - stretch->first;
    if (self->type == BSS_COMPLEX) {
        memcpy(out, samples, frames * sizeof(float complex));
    }
    for (size_t n = 0; self->type == BSS_REAL && n < frames; n++) {
        out[n] = samples[2 * n];
    }
}

static void find_faults(const bss_cleaner* self, const bss_window* window, bss_cleaning* found)
{
    const size_t floats = window->frames * self->type;
    found->silent = found->clipped = -1;
    for (int c = (int)self->stretch.channels; c-- > 0;) {
        const bss_peak top = self->exciser.products->peak(window->in[c], floats, INFINITY);
        if (top.value == 0) {
            found->silent = c;
        } else if (top.count > fmax(clipped_share / 2 * (double)floats, LEAST_CLIPPED)) {
            found->clipped = c;
        }
    }
}

void bss_clean(bss_cleaner* cleaner, const bss_window* window, bool keeps_nulls)
{
    const bss_padded_stretch* stretch = &cleaner->stretch;
    load(cleaner, window);
    const double received = energy_of(stretch, 0);
    bss_cleaning found = {.frames = stretch->end - stretch->first,
                          .jammers = cleaner->latest.jammers};
    if (cleaner->nuller && !keeps_nulls) {
        found.jammers = bss_find_jammers(cleaner->nuller, stretch);
    } else if (found.jammers > 0) {
        bss_keep_nulls(cleaner->nuller, stretch);
    }
    if (found.jammers > 0) {
        bss_null_jammers(cleaner->nuller, stretch);
        found.nulled_noise = bss_sum(bss_nulled_noise(cleaner->nuller, 0), BSS_ZONES);
    }
    for (size_t c = 0; c < stretch->outputs; c++) {
        found.excised = fmax(found.excised, bss_excise_jammers(&cleaner->exciser, stretch, c));
        found.noise = c == 0 ? bss_sum(cleaner->exciser.noise, BSS_ZONES) : found.noise;
        if (found.jammers > 0) {
            bss_restore_quiet_cells(&cleaner->exciser, stretch, c,
                                    bss_nulled_noise(cleaner->nuller, c));
        }
        store(cleaner, c, window->out[c]);
    }
    static const double deepest = 1e-15; /* beyond single precision */
    found.removed_db =
        received > 0 ? 10 * log10(received / fmax(energy_of(stretch, 0), deepest * received)) : 0;
    find_faults(cleaner, window, &found);
    cleaner->latest = found;
}
