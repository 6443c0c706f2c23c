// SPDX-License-Identifier: GPL-3.0-or-later
// Filters and changes of rate, against tones, whose value is known at any time and rate.
#include "dsp.h"

namespace
{

series tune(bss_tuner* tuner, const bss_tuning& tuning, const float* in, size_t frames)
{
    series y(std::ceil((frames - tuning.start) / tuning.ratio));
    float _Complex* out = native(y.data());
    bss_tuner_start(tuner, &tuning, 1);
    const size_t written = bss_tuner_run(tuner, &in, frames, &out);
    out += written;
    BOOST_TEST(written + bss_tuner_flush(tuner, &out) == y.size());
    return y;
}

// Each block's spectrum, for a signal that is zero outside.
std::vector<sample*> analyse(with_arena& test, const bss_filter_bank& bank, const series& x)
{
    series padded(x.size() + bank.bins / 2);
    std::copy(x.begin(), x.end(), padded.begin() + bank.bins / 4);
    std::vector<sample*> spectra;
    for (size_t at = 0; at < x.size(); at += bank.bins / 2) {
        spectra.push_back(test.aligned(bank.bins));
        bss_bank_analyse(&bank, BSS_COMPLEX, floats(&padded[at]), native(spectra.back()));
    }
    return spectra;
}

series cut(const bss_filter_bank& bank, const bss_bank_band& band,
           const std::vector<sample*>& spectra)
{
    series y(spectra.size() * band.size / 2);
    for (size_t b = 0; b < spectra.size(); b++) {
        bss_bank_cut(&bank, &band, b, native(spectra[b]), native(&y[b * band.size / 2]));
    }
    return y;
}

const double ratios[] = {0.3, 1, 1.25, 2, 2.5, 4, 6.2831, 62.5, 64, 777.7};

} // namespace

BOOST_FIXTURE_TEST_SUITE(dsp, with_arena)

BOOST_AUTO_TEST_CASE(tapers_have_their_textbook_noise_bandwidths)
{
    const std::pair<bss_taper, double> bandwidths[] = {{BSS_TAPER_RECTANGULAR, 1},
                                                       {BSS_TAPER_SINE, M_PI * M_PI / 8},
                                                       {BSS_TAPER_HANN, 1.5},
                                                       {BSS_TAPER_BLACKMAN_HARRIS, 2.0044}};
    std::vector<float> w(256);
    for (const auto& [taper, bins] : bandwidths) {
        bss_taper_fill(taper, w.data(), w.size());
        const double sum = std::accumulate(w.begin(), w.end(), 0.0);
        const double energy = std::inner_product(w.begin(), w.end(), w.begin(), 0.0);
        BOOST_CHECK_CLOSE(w.size() * energy / (sum * sum), bins, 0.01);
    }
    for (const double beta : {0.0, 3.0, 12.0}) {
        bss_kaiser_fill(beta, -0.99, 0.01, w.data(), 199);
        for (int n = 0; n < 199; n++) {
            const double place = -0.99 + 0.01 * n;
            BOOST_CHECK_SMALL(w[n] - std::cyl_bessel_i(0, beta * std::sqrt(1 - place * place)) /
                                         std::cyl_bessel_i(0, beta),
                              1e-5);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_low_pass_filter_meets_its_design_at_any_fraction)
{
    for (int trial = 0; trial < 20; trial++) {
        const double pass = uniform(0.05, 0.3), stop = pass + uniform(0.02, 0.1);
        const double rejection = uniform(40, 100), fraction = uniform(0, 1);
        const bss_lowpass filter = bss_lowpass_design(pass, stop, rejection);
        std::vector<float> taps(filter.length);
        bss_lowpass_taps(&filter, fraction, taps.data());
        double ripple = 0, leak = 0;
        for (int i = 0; i <= 250; i++) {
            const double f = i / 500.0;
            const series x = tone(f, taps.size(), 1 - taps.size() / 2.0 - fraction);
            const sample gain = std::inner_product(x.begin(), x.end(), taps.begin(), sample());
            ripple = std::max<double>(ripple, f <= pass ? std::abs(gain - 1.0F) : 0);
            leak = std::max<double>(leak, f >= stop ? std::abs(gain) : 0);
        }
        // Kaiser's formulas are good to about 2 dB, and the gain is exact at 0 Hz, not on average.
        BOOST_TEST(decibels(leak) < 3 - rejection);
        BOOST_TEST(decibels(ripple) < 7 - rejection);
    }
}

BOOST_AUTO_TEST_CASE(the_interpolator_reads_between_samples_and_holds_the_ends)
{
    bss_interpolator complex = bss_interpolator_take(&arena, BSS_COMPLEX, 32);
    bss_interpolator real = bss_interpolator_take(&arena, BSS_REAL, 32);
    bss_interpolator_set(&complex, bss_sinc_design(32, 0.4));
    bss_interpolator_set(&real, bss_sinc_design(32, 0.4));
    series x = tone(0.29, 500), y(101);
    std::vector<float> cosine(x.size()), read(y.size());
    std::transform(x.begin(), x.end(), cosine.begin(), [](sample z) { return z.real(); });
    for (const double step : {0.0, 0.173, 1.0, 2.0, 3.9}) {
        const series truth = tone(0.29, y.size(), 20.37, step);
        bss_interpolate(&complex, floats(x.data()), x.size(), 20.37, step, floats(y.data()), 101);
        BOOST_TEST(error_db(y, truth) < -66);
        bss_interpolate(&real, cosine.data(), x.size(), 20.37, step, read.data(), 101);
        for (size_t n = 0; n < read.size(); n++) {
            BOOST_CHECK_SMALL(read[n] - truth[n].real(), 5e-4F);
        }
    }
    bss_interpolate(&complex, floats(x.data()), x.size(), -50.5, 6, floats(y.data()), 101);
    BOOST_TEST(error_db({y.front(), y.back()}, {x.front(), x.back()}) < -100);
}

BOOST_AUTO_TEST_CASE(the_tuner_passes_its_band_on_time_and_rejects_the_rest)
{
    bss_tuner* tuner = bss_tuner_take(&arena, BSS_COMPLEX, 1);
    for (const double ratio : ratios) {
        for (int trial = 0; trial < 12; trial++) {
            bss_tuning tuning = bss_tuning_for(uniform(-0.5, 0.5), ratio);
            if (trial % 2) {
                tuning.pass *= uniform(0.3, 1);
                tuning.stop = tuning.pass * uniform(1.1, 1.5);
                tuning.start = uniform(0, 3 * ratio);
            }
            const size_t latency = bss_tuner_latency(&tuning), edge = latency / ratio + 1;
            const size_t frames = 2 * latency + 40 * std::ceil(ratio);
            const double inside = tuning.pass * (trial < 4 ? 1 : uniform(-1, 1));
            series x = tone(tuning.centre + inside, frames);
            series y = tune(tuner, tuning, floats(x.data()), frames);
            BOOST_TEST_CONTEXT("ratio " << ratio << ", trial " << trial)
            {
                BOOST_TEST(error_db(y, tone(inside, y.size(), tuning.start, ratio), edge) < -53);
                if (tuning.stop < 0.5) {
                    const double outside = tuning.stop * std::pow(0.5 / tuning.stop, trial / 11.0);
                    x = tone(tuning.centre - outside, frames);
                    y = tune(tuner, tuning, floats(x.data()), frames);
                    BOOST_TEST(error_db(y, series(y.size()), edge) < -67);
                }
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(the_tuner_takes_real_input_and_removes_an_offset)
{
    std::vector<float> x(4000);
    for (size_t n = 0; n < x.size(); n++) {
        x[n] = 3 + 2 * std::cos(two_pi * 0.048 * n);
    }
    bss_tuning narrow = bss_tuning_for(0.01, 10);
    narrow.stop = 0.055;
    bss_tuner* tuner = bss_tuner_take(&arena, BSS_REAL, 1);
    series y(bss_tuner_most_output(&narrow, x.size()));
    const float* in = x.data();
    float _Complex* out = native(y.data());
    bss_tuner_start(tuner, &narrow, 1);
    bss_tuner_set_offset(tuner, 0, 3);
    y.resize(bss_tuner_run(tuner, &in, x.size(), &out));
    BOOST_TEST(error_db(y, tone(0.038, y.size(), 0, 10), 40) < -55);
}

BOOST_AUTO_TEST_CASE(the_tuner_gives_the_same_bits_however_the_input_is_cut)
{
    bss_tuner* tuner = bss_tuner_take(&arena, BSS_COMPLEX, 2);
    series x[] = {noise(30011), noise(30011)};
    for (const double ratio : ratios) {
        const bss_tuning tuning = bss_tuning_for(0.123, ratio);
        const size_t latency = bss_tuner_latency(&tuning);
        const series whole = tune(tuner, tuning, floats(x[1].data()), x[1].size());
        series y[] = {series(whole.size()), series(whole.size())};
        size_t given = 0;
        bss_tuner_start(tuner, &tuning, 2);
        for (size_t at = 0, count = 0; at < x[0].size(); at += count) {
            count = std::min<size_t>(std::exp(uniform(-1, 8)), x[0].size() - at);
            const float* in[] = {floats(&x[0][at]), floats(&x[1][at])};
            float _Complex* out[] = {native(y[0].data() + given), native(y[1].data() + given)};
            const size_t written = bss_tuner_run(tuner, in, count, out);
            given += written;
            BOOST_TEST(written <= bss_tuner_most_output(&tuning, count));
            BOOST_TEST(given * ratio + latency >= at + count);
        }
        float _Complex* out[] = {native(y[0].data() + given), native(y[1].data() + given)};
        BOOST_TEST(given + bss_tuner_flush(tuner, out) == whole.size());
        BOOST_TEST((y[1] == whole));
    }
}

BOOST_AUTO_TEST_CASE(a_tuned_block_is_as_if_zeros_lay_around_it)
{
    bss_tuner* tuner = bss_tuner_take(&arena, BSS_COMPLEX, 1);
    const bss_tuning tuning = bss_tuning_for(0.25, 16);
    for (const size_t frames : {1, 100, 1600}) {
        series x = noise(frames), padded(4800);
        std::copy(x.begin(), x.end(), padded.begin() + 1600);
        const series y = tune(tuner, tuning, floats(x.data()), frames);
        const series all = tune(tuner, tuning, floats(padded.data()), padded.size());
        BOOST_TEST(error_db(y, series(&all[100], &all[100 + y.size()])) < -110);
    }
}

BOOST_AUTO_TEST_CASE(the_filter_bank_cuts_a_band_out_and_puts_it_back)
{
    const size_t bins = 512, frames = 8 * bins;
    const bss_filter_bank bank = bss_filter_bank_take(&arena, bins);
    for (int trial = 0; trial < 40; trial++) {
        const double low = uniform(-0.6, 0.5), high = low + std::exp(uniform(-8, -0.5));
        const bss_bank_band band = bss_bank_band_covering(&bank, low, high, trial % 3 * 0.1);
        const double ratio = double(bins) / band.size, inside = uniform(low, high);
        const series x = tone(inside, frames);
        series y = cut(bank, band, analyse(*this, bank, x));
        BOOST_TEST(1 / ratio >= trial % 3 * 0.1);
        BOOST_TEST(error_db(y, tone(inside - double(band.centre) / bins, y.size(), 0, ratio),
                            band.size) < -70);

        series back(frames);
        for (size_t b = 1; b + 1 < 2 * frames / bins; b++) {
            sample* spectrum = aligned(bins);
            bss_bank_paste(&bank, &band, b, native(&y[b * band.size / 2 - band.size / 4]),
                           native(spectrum));
            bss_bank_synthesise(&bank, native(spectrum), native(&back[b * bins / 2]));
        }
        BOOST_TEST(error_db(back, x, bins) < -64); // the errors of both ways

        const double guard = (BSS_BAND_SKIRT + 2.0) / bins;
        const double outside = trial % 2 ? high + guard : uniform(high + guard, low + 1 - guard);
        y = cut(bank, band, analyse(*this, bank, tone(outside, frames)));
        BOOST_TEST(error_db(y, series(y.size()), band.size) < -70);
    }
}

BOOST_AUTO_TEST_CASE(bands_that_meet_add_up_to_the_signal)
{
    const bss_filter_bank bank = bss_filter_bank_take(&arena, 256);
    const series x = noise(1024);
    const auto spectra = analyse(*this, bank, x);
    const bss_bank_band bands[] = {{-128, -3, 0, 256}, {-3, 1, 0, 256}, {1, 128, 0, 256}};
    series y(x.size());
    for (size_t b = 0; b < spectra.size(); b++) {
        sample* sum = aligned(256);
        for (const bss_bank_band& band : bands) {
            bss_bank_add_band(&bank, &band, 1, native(spectra[b]), native(sum));
        }
        bss_bank_synthesise(&bank, native(sum), native(&y[128 * b]));
    }
    BOOST_TEST(error_db(y, x) < -100);
    const bss_bank_band all = bss_bank_band_covering(&bank, -0.5, 0.5, 0);
    BOOST_TEST(error_db(cut(bank, all, spectra), x) < -100);

    series windowed(x.begin() + 64, x.begin() + 320), tapered(256);
    for (size_t n = 0; n < 256; n++) {
        windowed[n] *= std::sqrt(8 / 3.0) * std::pow(std::sin(M_PI * n / 256), 2);
    }
    sample* truth = aligned(256);
    bss_bank_analyse(&bank, BSS_COMPLEX, floats(windowed.data()), native(truth));
    bss_bank_hann(&bank, native(spectra[1]), native(tapered.data()));
    BOOST_TEST(error_db(tapered, series(truth, truth + 256)) < -100);
}

BOOST_AUTO_TEST_CASE(the_stft_keeps_power_and_inverts)
{
    const size_t bins = 64, rows = 199;
    for (const bool centred : {false, true}) {
        bss_stft stft = bss_stft_take(&arena, bins, centred ? BSS_TAPER_SINE : BSS_TAPER_HANN);
        bss_stft_make_invertible(&stft, &arena);
        if (centred) {
            bss_stft_centre(&stft);
        }
        series x = noise(100 * bins), y(x.size());
        sample* cells = aligned(rows * bins);
        bss_stft_analyse(&stft, BSS_COMPLEX, floats(x.data()), bins / 2, rows, native(cells));
        double power = 0;
        for (size_t i = 0; i < rows * bins; i++) {
            power += std::norm(cells[i]) / (rows * bins);
        }
        BOOST_CHECK_CLOSE(power, 1, 5);
        for (size_t row = 0; row < rows; row++) {
            bss_stft_synthesise(&stft, native(cells + row * bins), 1, native(&y[row * bins / 2]));
        }
        BOOST_TEST(error_db(y, x, bins / 2) < -100);

        x = tone(5.0 / bins, bins);
        bss_stft_analyse(&stft, BSS_COMPLEX, floats(x.data()), 0, 1, native(cells));
        const auto weaker = [](sample a, sample b) { return std::abs(a) < std::abs(b); };
        BOOST_TEST(std::max_element(cells, cells + bins, weaker) - cells == (centred ? 37 : 5));
    }
}

BOOST_AUTO_TEST_SUITE_END()
