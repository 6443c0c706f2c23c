/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/interpolator.h"

#include "base/numbers.h"

static const bss_fixed no_row = BSS_FIXED_ONE;

bss_interpolator bss_interpolator_take(bss_arena* arena, bss_sample_type type, size_t most_taps)
{
    const size_t width = most_taps * type;
    return (bss_interpolator){
        .kernels = bss_dsp_kernels_select(),
        .type = type,
        .table = bss_arena_take_raw(arena, (BSS_PHASES + 1) * width, sizeof(float)),
        .row = BSS_TAKE(arena, float, width),
        .edge = BSS_TAKE(arena, float, width)};
}

void bss_interpolator_set(bss_interpolator* interpolator, bss_lowpass filter)
{
    const bss_lowpass* old = &interpolator->filter;
    if (filter.cutoff != old->cutoff || filter.beta != old->beta || filter.length != old->length) {
        interpolator->filter = filter;
        interpolator->has_table = false;
        interpolator->row_fraction = no_row;
    }
}

static void fill_row(const bss_interpolator* self, double fraction, float* row)
{
    bss_lowpass_taps(&self->filter, fraction, row);
    for (size_t k = self->filter.length; self->type == BSS_COMPLEX && k-- > 0;) {
        row[2 * k] = row[2 * k + 1] = row[k];
    }
}

/* A whole step keeps to one fraction, which then gets a row of its own. */
static const float* taps_for(bss_interpolator* self, bss_fixed position, bss_fixed step)
{
    if (step % BSS_FIXED_ONE == 0) {
        if (self->row_fraction != position % BSS_FIXED_ONE) {
            self->row_fraction = position % BSS_FIXED_ONE;
            fill_row(self, (double)self->row_fraction / BSS_FIXED_ONE, self->row);
        }
        return self->row;
    }
    for (size_t phase = 0; !self->has_table && phase <= BSS_PHASES; phase++) {
        fill_row(self, (double)phase / BSS_PHASES,
                 self->table + phase * self->filter.length * self->type);
    }
    self->has_table = true;
    return self->table;
}

void bss_interpolate_fixed(bss_interpolator* interpolator, const float* in, bss_fixed position,
                           bss_fixed step, float* out, size_t count)
{
    interpolator->kernels->resample(interpolator->type, taps_for(interpolator, position, step),
                                    interpolator->filter.length * interpolator->type, in, position,
                                    step, out, count);
}

/* The samples under the taps from in[first] on, where some lie beyond the signal. */
static const float* hold_edges(const bss_interpolator* self, const float* in, size_t frames,
                               double first)
{
    for (size_t k = 0; k < self->filter.length; k++) {
        const size_t from = (size_t)bss_clamp(first + (double)k, 0, (double)frames - 1);
        for (size_t part = 0; part < self->type; part++) {
            self->edge[k * self->type + part] = in[from * self->type + part];
        }
    }
    return self->edge;
}

void bss_interpolate(bss_interpolator* interpolator, const float* in, size_t frames, double start,
                     double step, float* out, size_t count)
{
    static const double longest_run = 1 << 19; /* samples, within the range of bss_fixed */
    static const double almost_one = 1 - 1e-12;
    const bss_sample_type type = interpolator->type;
    const double length = (double)interpolator->filter.length;
    const bss_fixed fixed_step = bss_to_fixed(fmin(step, longest_run));
    for (size_t done = 0, run = 0; done < count; done += run) {
        const double place = start + (double)done * step - (length / 2 - 1);
        const double first = floor(place);
        const double room = fmin((double)frames - length - place, longest_run);
        const bool inside = first >= 0 && room >= 0;
        run = inside ? (size_t)fmin(room / step + 1, (double)(count - done)) : 1;
        bss_interpolate_fixed(interpolator,
                              inside ? in + (size_t)first * type
                                     : hold_edges(interpolator, in, frames, first),
                              (bss_fixed)(fmin(place - first, almost_one) * BSS_FIXED_ONE),
                              fixed_step, out + done * type, run);
    }
}
