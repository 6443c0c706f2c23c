// SPDX-License-Identifier: GPL-3.0-or-later
// What the tests of the DSP layer share.
#pragma once

#include <boost/test/unit_test.hpp>

#include <complex.h>
#include <numeric>
#include <random>
#include <vector>

extern "C" {
#include "dsp/constellation.h"
#include "dsp/dc.h"
#include "dsp/filter_bank.h"
#include "dsp/gmsk.h"
#include "dsp/interpolator.h"
#include "dsp/lag_search.h"
#include "dsp/line.h"
#include "dsp/peak.h"
#include "dsp/pulses.h"
#include "dsp/stft.h"
#include "dsp/tuner.h"
#include "math/cholesky.h"
}
#undef I

using sample = std::complex<float>;
using series = std::vector<sample>;
constexpr double two_pi = 2 * M_PI;

struct with_arena {
    bss_arena arena{};
    std::mt19937 random{1};
    ~with_arena() { bss_arena_free(&arena); }

    double uniform(double low, double high)
    {
        return std::uniform_real_distribution<>(low, high)(random);
    }

    series noise(size_t count)
    {
        series x(count);
        std::normal_distribution<float> normal(0, M_SQRT1_2);
        for (sample& value : x) {
            value = {normal(random), normal(random)};
        }
        return x;
    }

    sample* aligned(size_t count) { return BSS_TAKE(&arena, sample, count); }
};

inline float* floats(sample* x)
{
    return reinterpret_cast<float*>(x);
}

inline float _Complex* native(sample* x)
{
    return reinterpret_cast<float _Complex*>(x);
}

inline double decibels(double amplitude)
{
    return 20 * std::log10(amplitude);
}

// At the times start, start + step, ...
inline series tone(double frequency, size_t count, double start = 0, double step = 1)
{
    series x(count);
    for (size_t n = 0; n < count; n++) {
        x[n] = std::polar(1.0, two_pi * frequency * (start + step * n));
    }
    return x;
}

// The largest difference, leaving out `edge` samples at either end.
inline double error_db(const series& x, const series& truth, size_t edge = 0)
{
    BOOST_REQUIRE(x.size() == truth.size());
    BOOST_REQUIRE(x.size() > 2 * edge);
    double worst = 1e-20;
    for (size_t n = edge; n < x.size() - edge; n++) {
        const double error = std::abs(x[n] - truth[n]);
        worst = std::isnan(error) ? INFINITY : std::max(worst, error);
    }
    return decibels(worst);
}
