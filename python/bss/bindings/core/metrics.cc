// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream.h"

#include <gnuradio/bss/core/metrics.h>

using gr::bss::checked;

namespace
{

using matrix = py::array_t<std::complex<double>, py::array::c_style | py::array::forcecast>;
using bit_array = py::array_t<uint8_t, py::array::c_style | py::array::forcecast>;

//! `score` is bss_score_outputs or bss_score_oracle; it gives one Result for each source.
template <typename Result, typename Function>
std::vector<Result> run_scorer(Function score, const py::array& signals, const py::array& sources,
                               int max_lag, int taps)
{
    auto config = bss_scorer_defaults(signals.shape(0), sources.shape(0), type_of(signals));
    config.max_lag = max_lag;
    config.taps = taps;
    const auto signal_rows = array_rows(signals, config.signals, config.type);
    const auto source_rows = array_rows(sources, config.sources, config.type);
    const size_t frames = std::min(signals.shape(1), sources.shape(1));
    std::vector<Result> results(config.sources);
    const py::gil_scoped_release release;
    bss_scorer* scorer = nullptr;
    checked(bss_scorer_create, &config, &scorer);
    score(scorer, signal_rows.data(), source_rows.data(), frames, results.data());
    bss_scorer_destroy(scorer);
    return results;
}

py::list score_outputs(const py::array& outputs, const py::array& sources, int max_lag, int taps)
{
    py::list rows;
    for (const auto& match :
         run_scorer<bss_match>(bss_score_outputs, outputs, sources, max_lag, taps)) {
        rows.append(py::make_tuple(match.sinr_db, match.correlation, match.output, match.lag,
                                   std::complex<double>(match.gain[0], match.gain[1])));
    }
    return rows;
}

bss_matrix_view view_of(const matrix& entries)
{
    if (entries.ndim() != 2) {
        throw py::value_error("a matrix must have 2 dimensions");
    }
    return {reinterpret_cast<const double*>(entries.data()), static_cast<size_t>(entries.shape(0)),
            static_cast<size_t>(entries.shape(1))};
}

py::tuple score_mixing(const matrix& estimate, const matrix& truth,
                       const std::vector<double>& powers)
{
    if (!powers.empty() && powers.size() != view_of(truth).columns) {
        throw py::value_error("powers must have one entry for each source");
    }
    bss_mixing_score score{};
    checked(bss_score_mixing, view_of(estimate), view_of(truth),
            powers.empty() ? nullptr : powers.data(), &score);
    return py::make_tuple(score.pi, score.pi_squared, score.nmse_db);
}

std::vector<double> overlap_levels(const std::vector<double>& centres,
                                   const std::vector<double>& widths)
{
    if (centres.size() != widths.size()) {
        throw py::value_error("there must be as many widths as centres");
    }
    std::vector<double> levels(centres.size());
    checked(bss_overlap_levels, centres.data(), widths.data(), levels.size(), levels.data());
    return levels;
}

py::list count_errors(const py::array& symbols,
                      const std::vector<std::pair<std::string, bit_array>>& truths, int max_lag)
{
    std::vector<const char*> names;
    names.reserve(truths.size());
    for (const auto& truth : truths) {
        names.push_back(truth.first.c_str());
    }
    const bss_error_counter_config config{static_cast<size_t>(symbols.shape(0)), truths.size(),
                                          type_of(symbols), names.data(),
                                          static_cast<size_t>(max_lag)};
    bss_error_counter* created = nullptr;
    checked(bss_error_counter_create, &config, &created);
    const std::unique_ptr<bss_error_counter, void (*)(bss_error_counter*)> counter(
        created, bss_error_counter_destroy);

    const size_t count = symbols.shape(1);
    std::vector<std::vector<uint8_t>> padded(truths.size());
    std::vector<const uint8_t*> bits(truths.size());
    for (size_t s = 0; s < truths.size(); s++) {
        const size_t width = bss_error_counter_bits_per_symbol(created, s);
        const bit_array& given = truths[s].second;
        padded[s].assign(config.max_lag * width, BSS_NO_BIT);
        padded[s].insert(padded[s].end(), given.data(), given.data() + given.size());
        padded[s].resize((count + 2 * config.max_lag) * width, BSS_NO_BIT);
        bits[s] = padded[s].data();
    }
    const auto rows = array_rows(symbols, config.outputs, config.type);
    const auto* counts = bss_count_errors(created, rows.data(), bits.data(), count);
    py::list results;
    for (const auto* c = counts; c < counts + config.outputs; c++) {
        results.append(py::make_tuple(c->errors, c->bits, c->source, c->lag, c->rotation));
    }
    return results;
}

const binding metrics_part([](py::module_& module) {
    module.attr("USUAL_MAX_LAG") = BSS_USUAL_MAX_LAG;
    module.def("score_outputs", score_outputs);
    module.def("score_oracle", [](const py::array& x, const py::array& s, int max_lag, int taps) {
        return run_scorer<double>(bss_score_oracle, x, s, max_lag, taps);
    });
    module.def("performance_index", [](const matrix& product) {
        bss_mixing_score score{};
        checked(bss_performance_index, view_of(product), &score);
        return py::make_tuple(score.pi, score.pi_squared);
    });
    module.def("score_mixing", score_mixing);
    module.def("overlap_levels", overlap_levels);
    module.def("count_errors", count_errors);
});

} // namespace
