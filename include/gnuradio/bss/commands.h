// The C core's commands in C++ terms. Needs no GNU Radio.
#pragma once

#include <gnuradio/bss/core/control.h>

#include <algorithm>
#include <complex>
#include <map>
#include <optional>
#include <vector>

namespace gr::bss
{

//! Part of the input: in hertz if the rate is known, else in cycles a sample.
struct band {
    double offset = 0;    //!< from the input's centre
    double bandwidth = 0; //!< 0 is the whole input
};

//! What a signal must fit to have an output. With nothing given, the output is free.
struct pin {
    std::optional<double> offset;
    double bandwidth = 0;
    std::vector<std::complex<double>> signature; //!< the signal's gain at each channel
};

//! By output.
using pins = std::map<int, pin>;

inline bss_command to_command(bss_command_kind kind)
{
    bss_command command{};
    command.kind = kind;
    return command;
}

inline bss_command to_command(const band& wanted)
{
    bss_command command = to_command(BSS_SET_BAND);
    command.offset = wanted.offset;
    command.bandwidth = wanted.bandwidth;
    return command;
}

inline bss_command to_command(int output, const pin& wanted)
{
    bss_command command = to_command(BSS_PIN);
    command.output = output;
    command.has_offset = wanted.offset.has_value();
    command.offset = wanted.offset.value_or(0);
    command.bandwidth = wanted.bandwidth;
    command.signature_size = wanted.signature.size(); // the core refuses one that is too long
    for (size_t c = 0; c < std::min<size_t>(command.signature_size, BSS_MAX_CHANNELS); c++) {
        command.signature[2 * c] = wanted.signature[c].real();
        command.signature[2 * c + 1] = wanted.signature[c].imag();
    }
    return command;
}

} // namespace gr::bss
