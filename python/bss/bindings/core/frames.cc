// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream.h"

#include <gnuradio/bss/core/frames.h>

using byte_array = py::array_t<uint8_t, py::array::c_style>;

static void check_size(const byte_array& data, const py::array& channels, size_t bits)
{
    if (static_cast<size_t>(data.size()) != channels.size() * type_of(channels) * (bits / 8)) {
        throw py::value_error("the bytes and the channels differ in length");
    }
}

static void unpack(const byte_array& data, char kind, size_t bits, bool big_endian,
                   py::array channels)
{
    const bss_frame_format format{static_cast<size_t>(channels.shape(0)), type_of(channels), kind,
                                  bits, big_endian};
    const auto rows = array_rows(channels, format.channels, format.type);
    const size_t frames = channels.shape(1);
    check_size(data, channels, bits);
    channels.mutable_data(); // throws if it is read-only
    const py::gil_scoped_release release;
    gr::bss::checked(bss_unpack_frames, &format, data.data(), frames, rows.data());
}

static void pack(const py::array& channels, byte_array data)
{
    const auto type = type_of(channels);
    const auto rows = array_rows(channels, channels.shape(0), type);
    const size_t frames = channels.shape(1);
    check_size(data, channels, 8 * sizeof(float));
    auto* floats = reinterpret_cast<float*>(data.mutable_data());
    const py::gil_scoped_release release;
    bss_pack_frames(type, rows.data(), rows.size(), frames, floats);
}

static const binding frames_part([](py::module_& module) {
    module.def("unpack_frames", unpack, "data"_a, "kind"_a, "bits"_a, "big_endian"_a, "channels"_a);
    module.def("pack_frames", pack, "channels"_a, "data"_a.noconvert());
    module.attr("MAX_INTERLEAVED") = BSS_MAX_INTERLEAVED;
});
