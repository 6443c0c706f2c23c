// SPDX-License-Identifier: GPL-3.0-or-later
#include "run_stream.h"

#include <gnuradio/bss/core/network.h>
#include <gnuradio/bss/core/separator.h>
#include <gnuradio/bss/settings.h>

#include <armadillo>
#include <boost/test/unit_test.hpp>

#include <cstdlib>
#include <cstring>
#include <random>
#include <sys/mman.h>
#include <unistd.h>

extern "C" {
#include "math/optimizer.h"
#include "neural/perceptron.h"
}

BOOST_AUTO_TEST_SUITE(network)

namespace
{

using bytes = std::vector<uint8_t>;
constexpr size_t frames = 300, mixtures = 10;

//! Half the summed squared error, in double precision and with the true tanh.
double reference_loss(const bss_layers& layers, const arma::vec& parameters,
                      const arma::mat& inputs, const arma::mat& targets)
{
    const arma::mat rows =
        arma::mat(parameters.memptr(), layers.width, layers.inputs + layers.outputs)
            .head_rows(layers.hidden);
    arma::mat outputs =
        rows.tail_cols(layers.outputs).t() * arma::tanh(rows.head_cols(layers.inputs) * inputs);
    outputs.each_col() += parameters.subvec(bss_first_bias(&layers), arma::size(layers.outputs, 1));
    return arma::accu(arma::square(outputs - targets)) / 2;
}

//! Weights that have learnt to swap two channels, and their error on the test mixtures.
std::pair<bytes, double> learn_to_swap(const gr::bss::settings& options)
{
    arma::arma_rng::set_seed(1);
    const arma::cx_fcube inputs(frames, 2, mixtures, arma::fill::randn);
    arma::cx_fcube targets = inputs;
    targets.each_slice([](arma::cx_fmat& slice) { slice.swap_cols(0, 1); });
    const auto list = gr::bss::core_settings(options);
    const bss_trainer_config config{mixtures,
                                    2,
                                    2,
                                    frames,
                                    reinterpret_cast<const float*>(inputs.memptr()),
                                    reinterpret_cast<const float*>(targets.memptr()),
                                    list.data(),
                                    list.size()};
    bss_trainer* trainer = nullptr;
    gr::bss::checked(bss_trainer_create, &config, &trainer);
    while (!bss_trainer_epoch(trainer).finished) {
    }
    bytes file(bss_trainer_save(trainer, nullptr));
    bss_trainer_save(trainer, file.data());
    const double error_db = bss_trainer_test(trainer);
    bss_trainer_destroy(trainer);
    return {file, error_db};
}

//! What the separator makes of two channels with these weights; empty if it refuses them.
arma::cx_fmat apply_weights(const bytes& file, const arma::cx_fmat& x)
{
    const int descriptor = memfd_create("weights", 0);
    BOOST_REQUIRE(write(descriptor, file.data(), file.size()) == ssize_t(file.size()));
    const auto path = "/proc/self/fd/" + std::to_string(descriptor);
    const bss_setting weights{"weights", 0, path.c_str()};
    auto config = bss_separator_defaults(2, BSS_COMPLEX);
    config.method = "network";
    config.settings = &weights;
    config.setting_count = 1;
    bss_stream* stream = nullptr;
    bss_error error{};
    const bss_status status = bss_separator_create(&config, &stream, &error);
    close(descriptor);
    if (status != BSS_OK) {
        BOOST_REQUIRE(error.message[0] && !std::strchr(error.message, '\n'));
        return {};
    }
    return run_stream(stream, x);
}

//! Damages the file, and mostly mends its size and checksum so that the damage gets further in.
bytes mutate(bytes file, std::mt19937& random)
{
    const uint32_t edges[] = {0,          1,          2,          3,          5,         16,
                              17,         129,        130,        1024,       4096,      4098,
                              0x7fc00000, 0x7f800000, 0x4e6e6b28, 0x80000000, 0xffffffff};
    for (auto changes = 1 + random() % 3; changes > 0; changes--) {
        const size_t word = random() % (random() % 2 ? 10 : file.size() / 4);
        const uint32_t value = random() % 4 ? edges[random() % std::size(edges)] : random();
        std::memcpy(&file[4 * word], &value, 4);
    }
    uint32_t shape[5]; // channels, sources, taps, hidden, frame
    std::memcpy(shape, &file[12], sizeof shape);
    const double rows = 2.0 * shape[0] * shape[2] + (shape[4] ? 2 : 1) + 2.0 * shape[1];
    const double size = 44 + 4 * (rows * shape[3] + 2.0 * shape[1]);
    file.resize(random() % 8 && size < 1e5 ? size_t(size) : random() % (2 * file.size()));
    if (file.size() >= 4 && random() % 8) {
        uint32_t hash = 2166136261U;
        for (size_t i = 0; i < file.size() - 4; i++) {
            hash = (hash ^ file[i]) * 16777619U;
        }
        std::memcpy(&file[file.size() - 4], &hash, 4);
    }
    return file;
}

} // namespace

BOOST_AUTO_TEST_CASE(gradients_agree_with_finite_differences)
{
    arma::arma_rng::set_seed(2);
    for (const auto& layers : {bss_layers_of(43, 100, 2), bss_layers_of(5, 7, 11)}) {
        const size_t count = 13, size = bss_parameter_count(&layers);
        arma::fvec parameters(size, arma::fill::zeros), gradient(size, arma::fill::zeros);
        std::vector<size_t> used;
        for (size_t i = 0; i < bss_first_bias(&layers) + layers.outputs; i++) {
            if (i >= bss_first_bias(&layers) || i % layers.width < layers.hidden) {
                parameters[i] = 0.2 * arma::randn();
                used.push_back(i);
            }
        }
        const arma::fmat inputs(layers.inputs, count, arma::fill::randn);
        const arma::fmat targets(layers.outputs, count, arma::fill::randn);
        arma::fmat hidden(layers.width, count), outputs(layers.outputs, count);
        const bss_batch batch{count, inputs.memptr(), layers.inputs, hidden.memptr(),
                              outputs.memptr()};
        bss_perceptron_kernels_select()->forward(&layers, parameters.memptr(), &batch);
        outputs -= targets;
        bss_perceptron_kernels_select()->backward(&layers, parameters.memptr(), &batch,
                                                  gradient.memptr());

        const auto x = arma::conv_to<arma::mat>::from(inputs),
                   t = arma::conv_to<arma::mat>::from(targets);
        arma::vec differences(size, arma::fill::zeros);
        for (const size_t i : used) {
            const double nudge = 1e-5;
            auto moved = arma::conv_to<arma::vec>::from(parameters);
            moved[i] += nudge;
            const double above = reference_loss(layers, moved, x, t);
            moved[i] -= 2 * nudge;
            differences[i] = (above - reference_loss(layers, moved, x, t)) / (2 * nudge);
        }
        BOOST_TEST(arma::norm(differences - gradient, "inf") <
                   1e-4 * arma::norm(differences, "inf"));
    }
}

BOOST_AUTO_TEST_CASE(optimizers_take_their_textbook_first_steps)
{
    // From rest, with a gradient of 2 and a rate of 0.1; then a second step with the same gradient.
    const double adadelta = 2 * std::sqrt(1e-6 / (0.05 * 4));
    const std::pair<double, double> moves[BSS_OPTIMIZER_COUNT] = {
        {0.1, 0.1},
        {0.2, 0.2},
        {0.2, 0.2 * 1.9},
        {0.1, 0.1 / std::sqrt(2)},
        {0.1 / std::sqrt(0.1), 0.1 / std::sqrt(0.19)},
        {0.1 / 0.3, 0.05 / 0.3 + 0.1 / std::sqrt(0.19 - 0.19 * 0.19)},
        {0.1 * adadelta, 0.2 * std::sqrt((0.05 * adadelta * adadelta + 1e-6) / (0.0975 * 4))}};
    for (int rule = 0; rule < BSS_OPTIMIZER_COUNT; rule++) {
        bss_arena arena{};
        bss_optimizer optimizer;
        bss_optimizer_init(&optimizer, bss_optimizer_rule(rule), 1, &arena);
        const float gradient[BSS_PARAMETER_MULTIPLE] = {2};
        for (const double move : {moves[rule].first, moves[rule].second}) {
            float parameters[BSS_PARAMETER_MULTIPLE] = {};
            bss_optimizer_step(&optimizer, parameters, gradient, 0.1);
            BOOST_TEST(-parameters[0] == move, boost::test_tools::tolerance(1e-4));
        }
        bss_arena_free(&arena);
    }
}

BOOST_AUTO_TEST_CASE(saved_weights_do_what_they_were_trained_to)
{
    for (const std::string representation : {"samples", "stft"}) {
        const auto [file, test_db] = learn_to_swap({{"representation", representation},
                                                    {"frame", 32.0},
                                                    {"taps", 1.0},
                                                    {"hidden", 20.0},
                                                    {"batch", 16.0},
                                                    {"step", 0.01},
                                                    {"epochs", 15.0}});
        const arma::cx_fmat x(1001, 2, arma::fill::randn);
        const arma::cx_fmat miss = apply_weights(file, x) - arma::fliplr(x);
        BOOST_TEST(test_db < -20);
        BOOST_TEST(arma::norm(miss, "fro") < 0.1 * arma::norm(x, "fro"));
    }
}

// BSS_FUZZ_CASES makes the run longer.
BOOST_AUTO_TEST_CASE(damaged_weights_are_refused_or_give_finite_output)
{
    const char* asked = std::getenv("BSS_FUZZ_CASES");
    const long cases = asked ? std::atol(asked) : 500;
    const bytes files[] = {learn_to_swap({{"taps", 3.0}, {"hidden", 3.0}, {"epochs", 1.0}}).first,
                           learn_to_swap({{"taps", 3.0},
                                          {"hidden", 3.0},
                                          {"epochs", 1.0},
                                          {"representation", "stft"},
                                          {"frame", 16.0}})
                               .first};
    const arma::cx_fmat x = arma::cx_fmat(70, 2, arma::fill::randn) * 1e14F;
    std::mt19937 random(3);
    long accepted = 0;
    for (long i = 0; i < cases; i++) {
        const arma::cx_fmat y = apply_weights(mutate(files[i % 2], random), x);
        BOOST_REQUIRE(y.is_finite());
        accepted += !y.empty();
    }
    BOOST_TEST(accepted > cases / 20);
    BOOST_TEST(accepted < cases / 2);
}

BOOST_AUTO_TEST_SUITE_END()
