/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A turn by alpha is three shears: chirps of rate -tan(alpha / 2) in time, -sin(alpha) in
 * frequency and -tan(alpha / 2) in time again. Whole right angles are taken out first, as FFTs, so
 * that the shears stay small. */
#include <gnuradio/bss/core/frft.h>

#include "base/numbers.h"
#include "base/status.h"
#include "kernels/sweeps.h"
#include "math/fft.h"

#include <volk/volk.h>

enum { MAX_FFTS = 3 };

/* The transform is tables[0], then each FFT followed by its table, then perhaps a reversal. */
struct bss_frft {
    bss_arena arena;
    const bss_sweep_kernels* kernels;
    size_t length;
    bss_fft *forward, *inverse;
    float complex *before, *after;

    double order;
    size_t fft_count;
    const bss_fft* ffts[MAX_FFTS];
    float complex* tables[MAX_FFTS + 1];
    bool reversed;
};

/* A table that is not yet written out. */
typedef struct {
    bss_sweep sweep;
    double amplitude;
} factor;

static void join(factor* product, bss_sweep sweep)
{
    product->sweep = bss_sweep_times(product->sweep, sweep);
}

static void write_table(bss_frft* self, factor* pending)
{
    self->kernels->generate(self->tables[self->fft_count], pending->sweep,
                            (float)pending->amplitude, self->length);
    *pending = (factor){.amplitude = 1};
}

static void append_fft(bss_frft* self, const bss_fft* fft)
{
    self->ffts[self->fft_count++] = fft;
}

/* A centred FFT is a plain one between two phase ramps. `turn` is 1 or -1. */
static void append_right_angle(bss_frft* self, factor* pending, double turn)
{
    const size_t centre = self->length / 2;
    const double step = turn * (double)centre / (double)self->length;
    join(pending, (bss_sweep){.frequency = step});
    pending->amplitude /= sqrt((double)self->length);
    write_table(self, pending);
    append_fft(self, turn > 0 ? self->forward : self->inverse);
    join(pending, (bss_sweep){-step * (double)centre, step, 0});
}

static void append_shears(bss_frft* self, factor* pending, double radians)
{
    const size_t length = self->length;
    const size_t negative = length / 2;
    const bss_sweep in_time =
        bss_sweep_from((bss_sweep){.rate = -tan(radians / 2) / (double)length}, -(double)negative);
    const bss_sweep in_frequency = {radians / 2 / BSS_TWO_PI, 0, -sin(radians) / (double)length};

    join(pending, in_time);
    write_table(self, pending);
    append_fft(self, self->forward);
    float complex* table = self->tables[self->fft_count];
    self->kernels->generate(table, in_frequency, 1 / (float)length, length - negative);
    self->kernels->generate(table + length - negative,
                            bss_sweep_from(in_frequency, -(double)negative), 1 / (float)length,
                            negative);
    append_fft(self, self->inverse);
    join(pending, in_time);
}

bss_status bss_frft_set_order(bss_frft* self, double order, bss_error* error)
{
    if (!isfinite(order)) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "order must be finite, not %g", order);
    }
    order = remainder(order, 4);
    if (order == self->order) {
        return BSS_OK;
    }
    const double turns = round(order);
    const double radians = (order - turns) * BSS_TWO_PI / 4;
    factor pending = {.amplitude = 1};
    self->order = order;
    self->fft_count = 0;
    self->reversed = fabs(turns) == 2;
    /* A negative order takes its steps backwards, and so undoes the positive one exactly. */
    if (turns == 1) {
        append_right_angle(self, &pending, turns);
    }
    if (radians != 0) {
        append_shears(self, &pending, radians);
    }
    if (turns == -1) {
        append_right_angle(self, &pending, turns);
    }
    write_table(self, &pending);
    return BSS_OK;
}

bss_status bss_frft_create(size_t length, double order, bss_frft** frft, bss_error* error)
{
    *frft = NULL;
    BSS_TRY(bss_check_range(error, "length", (double)(ptrdiff_t)length, 1, BSS_FRFT_MAX_LENGTH));
    bss_arena arena = {0};
    bss_frft* self = BSS_TAKE(&arena, bss_frft, 1);
    if (self) {
        *self = (bss_frft){.kernels = bss_sweep_kernels_select(), .length = length, .order = NAN};
        self->forward = bss_fft_plan(&arena, length, BSS_FFT_FORWARD);
        self->inverse = bss_fft_plan(&arena, length, BSS_FFT_INVERSE);
        self->before = bss_arena_take_raw(&arena, length, sizeof(float complex));
        self->after = bss_arena_take_raw(&arena, length, sizeof(float complex));
        for (size_t i = 0; i <= MAX_FFTS; i++) {
            self->tables[i] = bss_arena_take_raw(&arena, length, sizeof(float complex));
        }
    }
    const bss_status status =
        !self || arena.failed ? bss_out_of_memory(error) : bss_frft_set_order(self, order, error);
    if (!self || status != BSS_OK) {
        bss_arena_free(&arena);
        return status;
    }
    self->arena = arena;
    *frft = self;
    return BSS_OK;
}

void bss_frft_run(bss_frft* self, const float* in, float* out)
{
    const size_t length = self->length;
    const float complex* from = (const float complex*)in;
    float complex* result = (float complex*)out;
    for (size_t i = 0; i < self->fft_count; i++) {
        volk_32fc_x2_multiply_32fc(self->before, from, self->tables[i], length);
        bss_fft_run(self->ffts[i], self->before, self->after);
        from = self->after;
    }
    volk_32fc_x2_multiply_32fc(self->reversed ? self->before : result, from,
                               self->tables[self->fft_count], length);
    if (self->reversed) {
        /* At an even length the first sample is its own mirror image. */
        const size_t unpaired = 1 - length % 2;
        result[0] = self->before[0];
        for (size_t i = unpaired; i < length; i++) {
            result[i] = self->before[length - 1 + unpaired - i];
        }
    }
}

void bss_frft_destroy(bss_frft* frft)
{
    if (frft) {
        bss_arena_free(&frft->arena);
    }
}
