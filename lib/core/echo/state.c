/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "echo/state.h"

#include "base/numbers.h"

#include <string.h>

enum {
    PADDING_FLOATS = 2 * 32 /* BSS_ECHO_REACH complex frames, rounded up to whole vectors */
};

float* bss_echo_take_signal(bss_arena* arena, bss_sample_type type)
{
    float* memory =
        bss_arena_take_raw(arena, BSS_MULTITAP_WINDOW * type + 2 * PADDING_FLOATS, sizeof(float));
    return memory ? memory + PADDING_FLOATS : NULL;
}

void bss_echo_open_window(bss_multitap* self, size_t frames, size_t count)
{
    self->window.frames = bss_min(frames, BSS_MULTITAP_WINDOW);
    for (size_t i = 0; i < 2 * count; i++) {
        float* signal = i < count ? self->signals[i] : self->estimates[i - count];
        memset(signal - PADDING_FLOATS, 0, PADDING_FLOATS * sizeof(float));
        memset(signal + self->window.frames * self->window.type, 0, PADDING_FLOATS * sizeof(float));
    }
}

void bss_echo_run(const bss_multitap* self, const float complex* filter, const float* const* in,
                  float* out)
{
    bss_stack_filter(&self->stack, &self->window, &filter, 1, in, &out);
}

bool bss_echo_normalise(const bss_multitap* self, float complex* filter, const float complex* like)
{
    const double power = creal(bss_stack_product(&self->stack, filter, filter));
    if (!isnormal(power) || power < 0) {
        return false;
    }
    const double complex overlap = bss_stack_product(&self->stack, like, filter);
    const double complex turn = cabs(overlap) > 0 ? overlap / cabs(overlap) : 1;
    for (size_t i = 0; i < self->stack.size; i++) {
        filter[i] = (float complex)(filter[i] * turn / sqrt(power));
    }
    return true;
}
