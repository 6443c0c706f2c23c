/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/purity.h"

#include "base/numbers.h"
#include "math/quantile.h"

enum { BINS = 256, MOST_ROWS = 32 };

bss_purity bss_purity_take(bss_arena* arena, bss_sample_type type, bool by_direction)
{
    return (bss_purity){bss_stft_take(arena, BINS, BSS_TAPER_HANN),
                        bss_signals_take(arena, type, BSS_MAX_SOURCES, BINS),
                        bss_signals_take(arena, type, BSS_MAX_SOURCES, BINS),
                        bss_signals_take(arena, BSS_REAL, BSS_MAX_SOURCES, BINS),
                        bss_signals_take(arena, BSS_REAL, BSS_MAX_SOURCES, BINS),
                        .by_direction = by_direction};
}

static void power_spectrum(const bss_purity* self, const float* in, float* power)
{
    _Alignas(64) float complex spectrum[BINS];
    bss_stft_analyse(&self->stft, self->beams.type, in, 0, 1, spectrum);
    self->stft.kernels->power(BSS_COMPLEX, (const float*)spectrum, power, BINS);
}

/* The spectra of the outputs, and of what they leave of the channels in each one's direction. */
static void analyse(bss_purity* self, const bss_matrix* mixing, const bss_signals* in,
                    const bss_signals* out)
{
    const bss_sample_kernels* samples = bss_sample_kernels_select();
    bss_matrix beamformer;
    bss_matrix gram;
    bss_matrix_adjoint(&beamformer, mixing);
    bss_matrix_multiply(&gram, &beamformer, mixing);
    bss_signals_mix(samples, &beamformer, in, NULL, &self->beams);
    bss_signals_mix(samples, &gram, out, NULL, &self->explained);
    for (size_t j = 0; j < out->count; j++) {
        for (size_t i = 0; i < BINS * (size_t)out->type; i++) {
            self->beams.at[j][i] -= self->explained.at[j][i];
        }
        power_spectrum(self, out->at[j], self->cells.at[j]);
        power_spectrum(self, self->beams.at[j], self->residues.at[j]);
    }
}

/* Where as many sources meet as there are antennas, any others would explain the cell as well. The
 * power at stake may then be missing from any output. */
static double ambiguous_power(const bss_purity* self, size_t antennas, size_t count, size_t bin)
{
    float powers[BSS_MAX_SOURCES];
    for (size_t j = 0; j < count; j++) {
        powers[j] = self->cells.at[j][bin];
    }
    const double others = (double)(count - antennas);
    const double weakest = bss_quantile(powers, count, (others + 0.5) / (double)(count - 1));
    return weakest * (double)antennas * others / (double)(count * count);
}

static void add_row(bss_purity* self, size_t antennas, size_t count, size_t frames)
{
    float sorted[BINS];
    for (size_t bin = 0; bin < BINS; bin++) {
        sorted[bin] = self->residues.at[0][bin];
    }
    const double noise = bss_quantile(sorted, BINS, 0.5) / M_LN2;
    for (size_t j = 0; j < count; j++) {
        self->error[j] += noise * self->parameters[j] * BINS / (double)frames;
    }
    for (size_t bin = 0; bin < BINS; bin++) {
        double total = noise;
        for (size_t j = 0; j < count; j++) {
            total += self->cells.at[j][bin];
        }
        const bool may_be_ambiguous = self->by_direction && count > antennas && total > 2 * noise;
        const double ambiguous = may_be_ambiguous ? ambiguous_power(self, antennas, count, bin) : 0;
        for (size_t j = 0; j < count && total > 2 * noise; j++) {
            const double power = self->cells.at[j][bin];
            self->signal[j] += power;
            self->excess[j] += (self->residues.at[j][bin] - noise) * power / total;
            self->chance[j] += pow(noise * power / total, 2);
            /* A Wiener filter's error, doubled because its gains are estimated too. */
            self->error[j] +=
                ambiguous +
                (power > 0 && self->parameters[j] == 0 ? 2 * power * noise / (power + noise) : 0);
        }
    }
}

void bss_purity_measure(bss_purity* purity, const bss_sparse_sources* sources,
                        const bss_window* window, size_t frames)
{
    const bss_sample_type type = purity->beams.type;
    const bss_signals in = bss_signals_view(type, window->in, sources->channels, frames);
    const bss_signals out =
        bss_signals_view(type, (const float* const*)window->out, sources->found, frames);
    bss_matrix mixing;
    bss_matrix_zero(&mixing, in.count, out.count);
    for (size_t j = 0; j < out.count; j++) {
        for (size_t c = 0; c < in.count; c++) {
            BSS_AT(&mixing, c, j) = sources->columns[j].at[c];
        }
        purity->signal[j] /= 2;
        purity->excess[j] /= 2;
        purity->error[j] /= 2;
        purity->chance[j] /= 4;
    }
    const size_t stride = bss_max(BINS, frames / MOST_ROWS);
    for (size_t from = 0; from + BINS <= frames && out.count > 0; from += stride) {
        const bss_signals heard = bss_signals_part(&in, from, BINS);
        const bss_signals made = bss_signals_part(&out, from, BINS);
        analyse(purity, &mixing, &heard, &made);
        add_row(purity, in.count, out.count, frames);
    }
}

void bss_purity_report(bss_purity* purity, size_t outputs, bss_fields* fields)
{
    for (size_t j = 0; j < outputs; j++) {
        const bool is_clear = purity->excess[j] > 4 * sqrt(purity->chance[j]);
        const double error = purity->error[j] + (is_clear ? purity->excess[j] : 0);
        purity->sinr_db[j] = purity->signal[j] > 0 ? 10 * log10(purity->signal[j] / error) : NAN;
    }
    bss_add_numbers(fields, "sinr_db", purity->sinr_db, outputs);
}
