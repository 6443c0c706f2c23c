// SPDX-License-Identifier: GPL-3.0-or-later
#include "meter_impl.h"

#include <gnuradio/bss/core/channel.h>
#include <gnuradio/bss/settings.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <numeric>

namespace gr::bss
{

namespace
{

constexpr size_t most_snapshots = 1024;
constexpr double chance_correlation = 0.1;

//! Builds a result, field by field.
class fields
{
public:
    explicit fields(uint64_t sample) { add("sample", pmt::from_uint64(sample)); }

    void add(const char* name, const pmt::pmt_t& value)
    {
        dictionary = pmt::dict_add(dictionary, pmt::mp(name), value);
    }

    //! One number for each index below `count`. Returns them.
    template <typename Function>
    std::vector<double> add_each(const char* name, size_t count, Function number)
    {
        std::vector<double> numbers(count);
        for (size_t i = 0; i < count; i++) {
            numbers[i] = static_cast<double>(number(i));
        }
        add(name, pmt::init_f64vector(count, numbers));
        return numbers;
    }

    pmt::pmt_t dictionary = pmt::make_dict();
};

std::shared_ptr<bss_scorer> make_scorer(const bss_scorer_config& config)
{
    bss_scorer* scorer = nullptr;
    checked(bss_scorer_create, &config, &scorer);
    return {scorer, bss_scorer_destroy};
}

double error_rate(const bss_error_count& now, const bss_error_count& before)
{
    const auto bits = static_cast<double>(now.bits - before.bits);
    return bits > 0 ? static_cast<double>(now.errors - before.errors) / bits : 0.5;
}

pmt::pmt_t field_of(const pmt::pmt_t& dictionary, const char* name)
{
    return pmt::dict_ref(dictionary, pmt::mp(name), pmt::PMT_NIL);
}

//! Row after row; empty for nil.
std::vector<std::complex<double>> entries_of(const pmt::pmt_t& rows)
{
    std::vector<std::complex<double>> entries;
    for (size_t r = 0; r < pmt::length(rows); r++) {
        const auto row = pmt::c64vector_elements(pmt::vector_ref(rows, r));
        entries.insert(entries.end(), row.begin(), row.end());
    }
    return entries;
}

} // namespace

class sinr_meter_impl final : public sinr_meter, public stream_meter
{
public:
    sinr_meter_impl(bss_sample_type type, int outputs, int sources, int antennas, int window,
                    int max_lag, int taps);

private:
    void measure(const uint8_t* const* inputs, size_t steps, uint64_t end) override;

    const size_t d_outputs, d_sources;
    std::shared_ptr<bss_scorer> d_scorer, d_oracle;
};

sinr_meter::sptr sinr_meter::make(bss_sample_type type, int outputs, int sources, int antennas,
                                  int window, int max_lag, int taps)
{
    return std::make_shared<sinr_meter_impl>(type, outputs, sources, antennas, window, max_lag,
                                             taps);
}

sinr_meter_impl::sinr_meter_impl(bss_sample_type type, int outputs, int sources, int antennas,
                                 int window, int max_lag, int taps)
    : gr::block("sinr_meter", no_ports(), no_ports()),
      stream_meter({"sinr", "correlation", "gap"}, window, 0), d_outputs(outputs),
      d_sources(sources)
{
    auto config = bss_scorer_defaults(outputs, sources, type);
    config.max_lag = max_lag;
    config.taps = taps;
    d_scorer = make_scorer(config);
    config.signals = antennas;
    d_oracle = antennas ? make_scorer(config) : nullptr;
    set_inputs(std::vector<input_layout>(outputs + sources + antennas, {type * sizeof(float)}));
}

void sinr_meter_impl::measure(const uint8_t* const* inputs, size_t steps, uint64_t end)
{
    const auto* outputs = reinterpret_cast<const float* const*>(inputs);
    const auto* sources = outputs + d_outputs;
    bss_match match[BSS_MAX_SOURCES];
    bss_score_outputs(d_scorer.get(), outputs, sources, steps, match);

    fields result(end);
    result.add_each("order", d_sources, [&](size_t s) { return match[s].output; });
    result.add_each("lags", d_sources, [&](size_t s) { return match[s].lag; });
    const auto sinr =
        result.add_each("sinr_db", d_sources, [&](size_t s) { return match[s].sinr_db; });
    const auto correlation =
        result.add_each("correlation", d_sources, [&](size_t s) { return match[s].correlation; });
    plot("sinr", *std::min_element(sinr.begin(), sinr.end()));
    plot("correlation", *std::min_element(correlation.begin(), correlation.end()));
    if (*std::max_element(correlation.begin(), correlation.end()) < chance_correlation) {
        result.add("warning", pmt::mp("no output resembles a true signal, at any lag searched"));
    }
    if (d_oracle) {
        double best[BSS_MAX_SOURCES];
        bss_score_oracle(d_oracle.get(), sources + d_sources, sources, steps, best);
        const auto gaps =
            result.add_each("gap_db", d_sources, [&](size_t s) { return best[s] - sinr[s]; });
        plot("gap",
             std::accumulate(gaps.begin(), gaps.end(), 0.0) / static_cast<double>(d_sources));
    }
    publish(result.dictionary);
}

class ber_meter_impl final : public ber_meter, public stream_meter
{
public:
    ber_meter_impl(bss_sample_type type, int outputs, const std::vector<std::string>& modulations,
                   int window, int max_lag, int64_t skip);

    void reset() override { d_reset = true; }

private:
    void measure(const uint8_t* const* inputs, size_t steps, uint64_t end) override;
    void start_afresh() override;
    void create_counter();

    const std::vector<std::string> d_modulations;
    bss_error_counter_config d_config;
    std::shared_ptr<bss_error_counter> d_counter;
    std::vector<bss_error_count> d_previous, d_at_reset;
    std::atomic<bool> d_reset{false};
};

ber_meter::sptr ber_meter::make(bss_sample_type type, int outputs,
                                const std::vector<std::string>& modulations, int window,
                                int max_lag, int64_t skip)
{
    return std::make_shared<ber_meter_impl>(type, outputs, modulations, window, max_lag, skip);
}

ber_meter_impl::ber_meter_impl(bss_sample_type type, int outputs,
                               const std::vector<std::string>& modulations, int window, int max_lag,
                               int64_t skip)
    : gr::block("ber_meter", no_ports(), no_ports()), stream_meter({"ber"}, window, skip),
      d_modulations(modulations), d_config{static_cast<size_t>(outputs), modulations.size(), type,
                                           nullptr, static_cast<size_t>(max_lag)}
{
    create_counter();
    std::vector<input_layout> layouts(outputs, {type * sizeof(float)});
    for (size_t s = 0; s < modulations.size(); s++) {
        layouts.push_back({sizeof(uint8_t), bss_error_counter_bits_per_symbol(d_counter.get(), s),
                           d_config.max_lag, BSS_NO_BIT});
    }
    set_inputs(layouts);
}

void ber_meter_impl::create_counter()
{
    std::vector<const char*> names(d_modulations.size());
    std::transform(d_modulations.begin(), d_modulations.end(), names.begin(),
                   [](const std::string& name) { return name.c_str(); });
    auto config = d_config;
    config.modulations = names.data();
    bss_error_counter* counter = nullptr;
    checked(bss_error_counter_create, &config, &counter);
    d_counter.reset(counter, bss_error_counter_destroy);
    d_previous = d_at_reset = std::vector<bss_error_count>(config.outputs);
}

void ber_meter_impl::start_afresh()
{
    create_counter();
}

void ber_meter_impl::measure(const uint8_t* const* inputs, size_t steps, uint64_t end)
{
    const size_t outputs = d_config.outputs;
    const bss_error_count* now = bss_count_errors(
        d_counter.get(), reinterpret_cast<const float* const*>(inputs), inputs + outputs, steps);
    if (d_reset.exchange(false)) {
        d_at_reset = d_previous;
    }
    fields result(end);
    const auto recent = result.add_each(
        "recent_ber", outputs, [&](size_t o) { return error_rate(now[o], d_previous[o]); });
    result.add_each("ber", outputs, [&](size_t o) { return error_rate(now[o], d_at_reset[o]); });
    result.add_each("errors", outputs,
                    [&](size_t o) { return now[o].errors - d_at_reset[o].errors; });
    result.add_each("bits", outputs, [&](size_t o) { return now[o].bits - d_at_reset[o].bits; });
    result.add_each("locked", outputs, [&](size_t o) { return now[o].locked; });
    result.add_each("source", outputs, [&](size_t o) { return now[o].source; });
    result.add_each("lags", outputs, [&](size_t o) { return now[o].lag; });
    d_previous.assign(now, now + outputs);
    plot("ber", *std::max_element(recent.begin(), recent.end()));
    publish(result.dictionary);
}

class mixing_meter_impl final : public mixing_meter, public meter_impl
{
public:
    mixing_meter_impl();

private:
    struct snapshot {
        double sample;
        size_t rows;
        std::vector<std::complex<double>> mixing, quarter_turn;
        double drift;
        std::vector<double> powers;
    };

    void receive(const pmt::pmt_t& status, bool is_truth);
    void compare(const snapshot& estimate);

    std::deque<snapshot> d_truths, d_estimates;
};

mixing_meter::sptr mixing_meter::make()
{
    return std::make_shared<mixing_meter_impl>();
}

mixing_meter_impl::mixing_meter_impl()
    : gr::block("mixing_meter", no_ports(), no_ports()), meter_impl({"pi", "nmse"})
{
    for (const bool is_truth : {false, true}) {
        const auto port = pmt::mp(is_truth ? "truth" : "estimate");
        message_port_register_in(port);
        set_msg_handler(port, [this, is_truth](const pmt::pmt_t& status) {
            try {
                receive(status, is_truth);
            } catch (const std::exception& failure) {
                d_logger->warn("ignored a message: {}", failure.what());
            }
        });
    }
}

void mixing_meter_impl::receive(const pmt::pmt_t& status, bool is_truth)
{
    const auto rows = field_of(status, "mixing");
    snapshot taken{};
    taken.mixing = entries_of(rows);
    if (taken.mixing.empty()) {
        return; // a separator has none until it has found its sources
    }
    taken.rows = pmt::length(rows);
    taken.sample = static_cast<double>(pmt::to_uint64(field_of(status, "sample")));
    taken.quarter_turn = entries_of(field_of(status, "quarter_turn"));
    taken.drift = taken.quarter_turn.empty() ? 0 : pmt::to_double(field_of(status, "drift"));
    if (const auto powers = field_of(status, "powers"); pmt::is_f64vector(powers)) {
        taken.powers = pmt::f64vector_elements(powers);
    }
    auto& snapshots = is_truth ? d_truths : d_estimates;
    const bool restarted = !snapshots.empty() && taken.sample < snapshots.back().sample;
    if (restarted) {
        snapshots.clear();
    } else if (snapshots.size() == most_snapshots) {
        snapshots.pop_front();
    }
    snapshots.push_back(taken);
    while (!d_truths.empty() && !d_estimates.empty()) {
        const snapshot estimate = d_estimates.front();
        d_estimates.pop_front();
        compare(estimate);
    }
}

void mixing_meter_impl::compare(const snapshot& estimate)
{
    snapshot truth =
        *std::min_element(d_truths.rbegin(), d_truths.rend(), [&](const auto& a, const auto& b) {
            return std::abs(a.sample - estimate.sample) < std::abs(b.sample - estimate.sample);
        });
    const auto view = [](const snapshot& of) {
        return bss_matrix_view{reinterpret_cast<const double*>(of.mixing.data()), of.rows,
                               of.mixing.size() / of.rows};
    };
    if (truth.quarter_turn.size() == truth.rows * truth.rows) {
        bss_drift_mixing(reinterpret_cast<double*>(truth.mixing.data()),
                         reinterpret_cast<const double*>(truth.quarter_turn.data()), truth.rows,
                         view(truth).columns, truth.drift * (estimate.sample - truth.sample));
    }
    const bool weighted = truth.powers.size() == view(truth).columns;
    bss_mixing_score score{};
    checked(bss_score_mixing, view(estimate), view(truth), weighted ? truth.powers.data() : nullptr,
            &score);
    fields result(static_cast<uint64_t>(estimate.sample));
    result.add("pi", pmt::from_double(score.pi));
    result.add("pi_squared", pmt::from_double(score.pi_squared));
    result.add("nmse_db", pmt::from_double(score.nmse_db));
    plot("pi", score.pi);
    plot("nmse", score.nmse_db);
    publish(result.dictionary);
}

} // namespace gr::bss
