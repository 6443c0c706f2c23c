// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/bss/core/frames.h>

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

BOOST_AUTO_TEST_SUITE(frames)

namespace
{

// Multiples of 1/128, which every format holds exactly.
float value_at(size_t index)
{
    return static_cast<float>(static_cast<int>(index * 37 % 256) - 128) / 128;
}

void append(std::vector<uint8_t>& data, float value, const bss_frame_format& format)
{
    uint64_t word = 0;
    const double wide = value;
    if (format.kind != 'f') {
        const double shifted = format.kind == 'u' ? wide + 1 : wide;
        word = static_cast<int64_t>(std::ldexp(shifted, static_cast<int>(format.bits) - 1));
    } else if (format.bits == 64) {
        std::memcpy(&word, &wide, sizeof wide);
    } else {
        std::memcpy(&word, &value, sizeof value);
    }
    for (size_t shift = 0; shift < format.bits; shift += 8) {
        data.push_back(word >> (format.big_endian ? format.bits - 8 - shift : shift));
    }
}

void check_round_trip(const bss_frame_format& format, size_t frames)
{
    std::vector<float> expected(frames * format.channels * format.type);
    std::vector<uint8_t> data(1); // so that the samples are not aligned
    for (size_t i = 0; i < expected.size(); i++) {
        expected[i] = value_at(i);
        append(data, expected[i], format);
    }
    data.shrink_to_fit();
    std::vector planes(format.channels, std::vector<float>(frames * format.type));
    std::vector<float*> channels(format.channels);
    std::transform(planes.begin(), planes.end(), channels.begin(),
                   [](auto& plane) { return plane.data(); });

    BOOST_TEST(bss_unpack_frames(&format, &data[1], frames, channels.data(), nullptr) == BSS_OK);
    BOOST_TEST(planes.back().back() == expected.back());
    BOOST_TEST(planes.back().front() == expected[(format.channels - 1) * format.type]);
    std::vector<float> packed(expected.size());
    bss_pack_frames(format.type, channels.data(), format.channels, frames, packed.data());
    BOOST_TEST((packed == expected));
}

} // namespace

BOOST_AUTO_TEST_CASE(every_format_comes_back_as_it_went_in)
{
    const std::pair<char, size_t> numbers[] = {{'f', 32}, {'f', 64}, {'i', 8},  {'u', 8},
                                               {'i', 16}, {'u', 16}, {'i', 24}, {'u', 32}};
    for (const size_t channels : {1, 2, 3, 4, 5, 8, 16, BSS_MAX_INTERLEAVED}) {
        for (const auto& [kind, bits] : numbers) {
            for (const bool big_endian : {false, true}) {
                const size_t frames = 5000 / channels + 1;
                check_round_trip({channels, BSS_REAL, kind, bits, big_endian}, frames);
                check_round_trip({channels, BSS_COMPLEX, kind, bits, big_endian}, frames);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(formats_that_do_not_exist_are_refused)
{
    const bss_frame_format formats[] = {{0, BSS_REAL, 'f', 32, false},
                                        {BSS_MAX_INTERLEAVED + 1, BSS_REAL, 'f', 32, false},
                                        {1, BSS_REAL, 'f', 16, false},
                                        {1, BSS_REAL, 'i', 64, false},
                                        {1, BSS_REAL, 'x', 8, false}};
    for (const auto& format : formats) {
        BOOST_TEST(bss_unpack_frames(&format, nullptr, 0, nullptr, nullptr) == BSS_BAD_ARGUMENT);
    }
}

BOOST_AUTO_TEST_SUITE_END()
