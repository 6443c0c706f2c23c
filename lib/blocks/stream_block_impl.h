// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ports.h"

#include <gnuradio/bss/core/control.h>
#include <gnuradio/bss/settings.h>
#include <gnuradio/bss/stream_block.h>

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace gr::bss
{

template <typename T>
constexpr bss_sample_type sample_type = std::is_same_v<T, float> ? BSS_REAL : BSS_COMPLEX;

//! Creates the stream, or throws. Called again whenever the block starts afresh.
using stream_factory = std::function<bss_stream*(const bss_listener&)>;

//! Owns the windows, flushing, tags, status and errors of every stream block.
class stream_block_impl : virtual public stream_block
{
public:
    pmt::pmt_t status() override;
    std::string error() override;
    void set_status_interval(uint64_t samples) override { d_status_interval = samples; }

    bool start() override;
    void forecast(int noutput_items, gr_vector_int& required) override;
    int general_work(int noutput_items, gr_vector_int& available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override;

protected:
    stream_block_impl(int inputs, int outputs, bss_sample_type type, stream_factory create);

    //! Holds the stream still, for a block that changes its settings.
    std::unique_lock<std::mutex> hold_stream() { return std::unique_lock(d_mutex); }
    //! Needs the stream held. Throws if the command is refused.
    void obey(const bss_command& command) { checked(bss_stream_control, d_stream.get(), &command); }
    //! Called, with the stream held, when a finished block starts again with a new stream.
    virtual void restore_settings() {}

private:
    struct waiting_tag {
        int output;
        gr::tag_t tag;
    };

    using counts = std::array<size_t, BSS_MAX_CHANNELS>; //!< of items, for each input
    struct supply {
        counts now, ever;
    };

    void restart();
    void hear(const bss_event& event);
    pmt::pmt_t report() const;
    supply look_at_inputs();
    std::vector<std::pair<int, gr::tag_t>> tags_within(const counts& items);
    void mark_breaks(const counts& items);
    void collect_tags(const counts& items);
    void place_tags(size_t frames);
    int work(size_t room, counts items, const float* const* inputs, float* const* outputs);

    const stream_factory d_create;
    std::mutex d_mutex; // held while the stream is in use
    std::unique_ptr<bss_stream, void (*)(bss_stream*)> d_stream{nullptr, bss_stream_destroy};
    std::multimap<uint64_t, waiting_tag> d_tags;            // by position in the stream
    std::array<uint64_t, BSS_MAX_CHANNELS> d_next_frames{}; // of each input, as a call begins
    uint64_t d_produced = 0, d_next_status = 0;
    std::atomic<uint64_t> d_status_interval{1 << 16};
    bool d_finished = false;
    std::string d_error;
};

//! The whole of a block whose interface adds nothing to stream_block.
template <typename Interface>
struct plain_stream_block final : Interface, stream_block_impl {
    plain_stream_block(const std::string& name, int inputs, int outputs, bss_sample_type type,
                       stream_factory create)
        : gr::block(name, no_ports(), no_ports()),
          stream_block_impl(inputs, outputs, type, std::move(create))
    {
    }
};

stream_factory separator_factory(bss_sample_type type, int channels, int sources,
                                 const std::string& method, bool align, const settings& options,
                                 double rate = 0);

} // namespace gr::bss
