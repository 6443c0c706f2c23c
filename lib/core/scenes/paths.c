/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scenes/paths.h"

#include "base/numbers.h"
#include "base/options.h"
#include "base/status.h"
#include "dsp/lowpass.h"
#include "stream/stage.h"

enum { SNR_DB, MODEL, CONDITION, DRIFT, DOPPLER, RICE, ECHO_DB, ECHO_EARLIEST, ECHO_LATEST };
enum { RANDOM, RAYLEIGH, IDENTITY };

static const bss_option options[] = {
    {"snr_db", BSS_OPTION_NUMBER, INFINITY, -100, INFINITY, NULL,
     "mean signal power on the antennas over noise power"},
    {"model", BSS_OPTION_CHOICE, 0, 0, 0, "random|rayleigh|identity",
     "how the matrix is drawn if none is given"},
    {"condition", BSS_OPTION_NUMBER, 3, 1, 1e6, NULL, "condition number of the random model"},
    {"drift", BSS_OPTION_NUMBER, 0, -0.01, 0.01, NULL, "radians a sample that the matrix turns"},
    {"doppler", BSS_OPTION_NUMBER, 0, 0, 0.01, NULL,
     "largest Doppler shift, in cycles a sample; above 0, every path fades"},
    {"rice", BSS_OPTION_NUMBER, 0, 0, 1e6, NULL,
     "power of each path's steady part over its fading part; 0 is Rayleigh fading"},
    {"echo_db", BSS_OPTION_NUMBER, -INFINITY, -INFINITY, 20, NULL,
     "level of one echo on each path, relative to its direct ray"},
    {"echo_earliest", BSS_OPTION_INTEGER, 2, 1, BSS_MAX_ECHO_DELAY, NULL,
     "shortest delay of an echo, in samples"},
    {"echo_latest", BSS_OPTION_INTEGER, 6, 1, BSS_MAX_ECHO_DELAY, NULL,
     "longest delay of an echo, in samples"},
    {0}};

static const double largest_gain = 1e12;

const bss_option* bss_channel_options(void)
{
    return options;
}

static bss_status copy_mixing(bss_matrix* mixing, const bss_channel_config* config,
                              bss_error* error)
{
    bss_matrix_zero(mixing, config->channels, config->sources);
    for (size_t i = 0; i < config->channels * config->sources; i++) {
        mixing->at[i] = CMPLX(config->matrix[2 * i], config->matrix[2 * i + 1]);
        BSS_TRY(bss_check_range(error, "the size of each matrix entry", cabs(mixing->at[i]), 0,
                                largest_gain));
        if (config->type == BSS_REAL && cimag(mixing->at[i]) != 0) {
            return bss_fail(error, BSS_BAD_ARGUMENT, "real signals need a real matrix");
        }
    }
    return BSS_OK;
}

static void draw_mixing(bss_matrix* mixing, const bss_channel_config* config,
                        const bss_value* values)
{
    const size_t rows = config->channels;
    const size_t columns = config->sources;
    bss_random random = bss_random_seeded(config->seed, BSS_MATRIX_LANE);
    if (values[MODEL].number == RANDOM) {
        bss_draw_conditioned(mixing, rows, columns, values[CONDITION].number, config->type,
                             &random);
    } else if (values[MODEL].number == RAYLEIGH) {
        bss_draw_rayleigh(mixing, rows, columns, config->type, &random);
    } else {
        bss_matrix_zero(mixing, rows, columns);
        for (size_t i = 0; i < bss_min(rows, columns); i++) {
            BSS_AT(mixing, i, i) = 1;
        }
    }
}

static void draw_drift(bss_paths* paths, const bss_channel_config* config)
{
    bss_random random = bss_random_seeded(config->seed, BSS_DRIFT_LANE);
    bss_draw_quarter_turn(&paths->quarter_turn, config->channels, config->type, &random);
    bss_start_turning(&paths->turning, &paths->mixing, &paths->quarter_turn);
}

static bss_status draw_echoes(bss_paths* paths, const bss_channel_config* config,
                              const bss_value* values, bss_error* error)
{
    const size_t earliest = (size_t)values[ECHO_EARLIEST].number;
    const size_t latest = (size_t)values[ECHO_LATEST].number;
    BSS_TRY(bss_check_range(error, options[ECHO_LATEST].name, (double)latest, (double)earliest,
                            BSS_MAX_ECHO_DELAY));
    const double level = pow(10, values[ECHO_DB].number / 20);
    bss_random random = bss_random_seeded(config->seed, BSS_ECHO_LANE);
    paths->echoes = level > 0;
    bss_draw_rayleigh(&paths->echo_gains, config->channels, config->sources, config->type, &random);
    for (size_t c = 0; c < config->channels; c++) {
        for (size_t s = 0; s < config->sources; s++) {
            BSS_AT(&paths->echo_gains, c, s) *= level / cabs(BSS_AT(&paths->echo_gains, c, s));
            paths->echo_delays[c][s] = earliest + bss_random_below(&random, latest - earliest + 1);
        }
    }
    return BSS_OK;
}

static bss_status set_delays(bss_paths* paths, const bss_channel_config* config, double longest,
                             bss_error* error)
{
    static const double true_band = 0.4; /* cycles a sample, within which errors are under -90 dB */
    const bss_lowpass sinc = bss_sinc_design(BSS_DELAY_TAPS, true_band);
    paths->direct = !paths->echoes;
    for (size_t c = 0; c < config->channels; c++) {
        const double delay = paths->delays[c] = config->delays ? config->delays[c] : 0;
        BSS_TRY(bss_check_range(error, "each delay", delay, 0, longest));
        bss_lowpass_taps(&sinc, 1 - (delay - floor(delay)), paths->delay_taps[c]);
        paths->direct = paths->direct && delay == 0;
    }
    return BSS_OK;
}

static bss_status set_noise(bss_paths* paths, const bss_channel_config* config, double snr_db,
                            bss_error* error)
{
    double received = 0;
    for (size_t s = 0; s < config->sources; s++) {
        const double power = paths->powers[s] = config->powers ? config->powers[s] : 1;
        BSS_TRY(bss_check_range(error, "each power", power, 0, (double)BSS_LARGEST_SAMPLE * 1e15));
        for (size_t c = 0; c < config->channels; c++) {
            received += power * bss_power(BSS_AT(&paths->mixing, c, s)) *
                        (1 + bss_power(BSS_AT(&paths->echo_gains, c, s)));
        }
    }
    paths->noise = received / (double)config->channels * pow(10, -snr_db / 10);
    return BSS_OK;
}

bss_status bss_lay_paths(bss_paths* paths, const bss_channel_config* config, double longest_delay,
                         bss_error* error)
{
    BSS_TRY(bss_check_channels(config->channels, config->type, error));
    BSS_TRY(
        bss_check_range(error, "sources", (double)(ptrdiff_t)config->sources, 1, BSS_MAX_SOURCES));
    bss_value values[BSS_MAX_OPTIONS];
    BSS_TRY(bss_resolve_options("the channel", options, config->settings, config->setting_count,
                                values, error));
    if (config->matrix) {
        BSS_TRY(copy_mixing(&paths->mixing, config, error));
    } else {
        draw_mixing(&paths->mixing, config, values);
    }
    paths->drift = values[DRIFT].number;
    paths->doppler = values[DOPPLER].number;
    paths->steady = values[RICE].number / (values[RICE].number + 1);
    draw_drift(paths, config);
    BSS_TRY(draw_echoes(paths, config, values, error));
    BSS_TRY(set_delays(paths, config, longest_delay, error));
    return set_noise(paths, config, values[SNR_DB].number, error);
}
