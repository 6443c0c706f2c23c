// SPDX-License-Identifier: GPL-3.0-or-later
#include "command_messages.h"

#include <stdexcept>

namespace gr::bss
{

// A tuple, a vector or a uniform vector, as pmt.to_pmt makes of Python's sequences.
static std::vector<std::complex<double>> to_numbers(const pmt::pmt_t& given)
{
    const auto widened = [](const auto& values) {
        return std::vector<std::complex<double>>(values.begin(), values.end());
    };
    if (pmt::is_uniform_vector(given)) {
        return pmt::is_f32vector(given)   ? widened(pmt::f32vector_elements(given))
               : pmt::is_f64vector(given) ? widened(pmt::f64vector_elements(given))
               : pmt::is_c32vector(given) ? widened(pmt::c32vector_elements(given))
                                          : pmt::c64vector_elements(given);
    }
    const pmt::pmt_t tuple = pmt::to_tuple(given);
    std::vector<std::complex<double>> numbers(pmt::length(tuple));
    for (size_t i = 0; i < numbers.size(); i++) {
        const pmt::pmt_t number = pmt::tuple_ref(tuple, i);
        numbers[i] = pmt::is_complex(number) ? pmt::to_complex(number) : pmt::to_double(number);
    }
    return numbers;
}

// Name and value, of a lone pair or of each entry of a dictionary.
static std::vector<std::pair<std::string, pmt::pmt_t>> named_values_of(const pmt::pmt_t& given)
{
    const bool is_lone = pmt::is_pair(given) && pmt::is_symbol(pmt::car(given));
    std::vector<std::pair<std::string, pmt::pmt_t>> entries;
    for (auto rest = is_lone ? pmt::list1(given) : pmt::dict_items(given); !pmt::is_null(rest);
         rest = pmt::cdr(rest)) {
        entries.emplace_back(pmt::symbol_to_string(pmt::caar(rest)), pmt::cdar(rest));
    }
    return entries;
}

static bss_command band_command(const pmt::pmt_t& value)
{
    if (pmt::is_null(value)) {
        return to_command(band{});
    }
    const auto numbers = to_numbers(value);
    if (numbers.size() != 2) {
        throw std::invalid_argument("a band is (offset, bandwidth)");
    }
    return to_command(band{numbers[0].real(), numbers[1].real()});
}

static bss_command pin_command(const pmt::pmt_t& value)
{
    std::optional<int> output;
    pin wanted;
    for (const auto& [name, entry] : named_values_of(value)) {
        if (name == "output") {
            output = static_cast<int>(std::clamp<long>(pmt::to_long(entry), -1, BSS_MAX_SOURCES));
        } else if (name == "offset") {
            wanted.offset = pmt::to_double(entry);
        } else if (name == "bandwidth") {
            wanted.bandwidth = pmt::to_double(entry);
        } else if (name == "signature") {
            wanted.signature = to_numbers(entry);
        } else {
            throw std::invalid_argument("a pin has no '" + name + "'");
        }
    }
    if (!output) {
        throw std::invalid_argument("a pin needs its output");
    }
    return to_command(*output, wanted);
}

static bss_command one_command(const std::string& name, const pmt::pmt_t& value)
{
    if (name == "freeze") {
        const bool is_off =
            pmt::is_false(value) || (pmt::is_integer(value) && !pmt::to_long(value));
        return to_command(is_off ? BSS_RESUME : BSS_FREEZE);
    }
    if (name == "resume" || name == "reset") {
        return to_command(name == "reset" ? BSS_RESET : BSS_RESUME);
    }
    if (name == "band" || name == "pin") {
        return name == "band" ? band_command(value) : pin_command(value);
    }
    throw std::invalid_argument("there is no command '" + name +
                                "'; choose from freeze, resume, reset, band, pin");
}

static std::vector<bss_command> to_commands(const pmt::pmt_t& message)
try {
    if (pmt::is_symbol(message)) {
        return {one_command(pmt::symbol_to_string(message), pmt::PMT_T)};
    }
    std::vector<bss_command> commands;
    for (const auto& [name, value] : named_values_of(message)) {
        commands.push_back(one_command(name, value));
    }
    // A dictionary has no order, and a reset would undo a freeze.
    std::stable_partition(commands.begin(), commands.end(),
                          [](const bss_command& command) { return command.kind != BSS_FREEZE; });
    return commands;
} catch (const pmt::wrong_type&) {
    throw std::invalid_argument("a command is a pair (name . value) or a dictionary of them, with "
                                "numbers in a band or pin; this is " +
                                pmt::write_string(message).substr(0, 80));
}

void listen_for_commands(gr::basic_block& block, const gr::logger_ptr& logger,
                         const std::function<void(const std::vector<bss_command>&)>& carry_out)
{
    const pmt::pmt_t port = pmt::mp("command");
    block.message_port_register_in(port);
    block.set_msg_handler(port, [=](const pmt::pmt_t& message) {
        try {
            carry_out(to_commands(message));
        } catch (const std::invalid_argument& refusal) {
            logger->warn("command refused: {}", refusal.what());
        }
    });
}

} // namespace gr::bss
