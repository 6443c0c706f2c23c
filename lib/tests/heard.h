// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/scene_settings.h>

#include <armadillo>

//! A signal in each column.
inline std::vector<float*> columns(arma::cx_fmat& signals, size_t from = 0)
{
    std::vector<float*> pointers(signals.n_cols);
    for (size_t c = 0; c < signals.n_cols; c++) {
        pointers[c] = reinterpret_cast<float*>(signals.colptr(c) + from);
    }
    return pointers;
}

//! A simulated scene, made `cut` frames at a time.
struct heard {
    arma::cx_fmat channels, sources;
    std::vector<uint8_t> bits; // of the first source

    heard(const std::vector<gr::bss::signal_settings>& signals, size_t antennas,
          const gr::bss::channel_settings& channel, size_t frames, size_t cut)
        : channels(frames, antennas), sources(frames, signals.size())
    {
        const auto scene = gr::bss::make_scene(signals, antennas, BSS_COMPLEX, channel);
        for (size_t at = 0; at < frames; at += cut) {
            bss_scene_generate(scene.get(), columns(channels, at).data(),
                               columns(sources, at).data(), std::min(cut, frames - at));
        }
        bits.resize(bss_scene_bits_waiting(scene.get(), 0));
        bss_scene_take_bits(scene.get(), 0, bits.data(), bits.size());
    }
};
