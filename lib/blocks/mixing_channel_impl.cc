// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream_block_impl.h"

#include <gnuradio/bss/mixing_channel.h>

namespace gr::bss
{

namespace
{

// Shared with the stream's factory, so that a restart keeps what the setters have changed.
struct channel_state {
    bss_sample_type type;
    int sources, channels;
    channel_settings settings;
    bss_channel* channel = nullptr; // owned by its stream

    bss_stream* create()
    {
        const channel_config config(sources, channels, type, settings);
        bss_channel* created = nullptr;
        checked(bss_channel_create, &config, &created);
        channel = created;
        return bss_channel_stream(channel);
    }
};

class mixing_channel_impl final : public mixing_channel, public stream_block_impl
{
public:
    explicit mixing_channel_impl(const std::shared_ptr<channel_state>& shared)
        : gr::block("mixing_channel", no_ports(), no_ports()),
          stream_block_impl(shared->sources, shared->channels, shared->type,
                            [shared](const bss_listener&) { return shared->create(); }),
          d_state(shared)
    {
    }

    void edit_channel(const edit& change) override
    {
        const auto held = hold_stream();
        auto edited = d_state->settings;
        change(edited);
        const channel_config config(d_state->sources, d_state->channels, d_state->type, edited);
        checked(bss_channel_update, d_state->channel, &config);
        d_state->settings = edited;
    }

private:
    const std::shared_ptr<channel_state> d_state;
};

} // namespace

mixing_channel::sptr mixing_channel::make(bss_sample_type type, int sources, int channels,
                                          const channel_settings& channel)
{
    return std::make_shared<mixing_channel_impl>(
        std::make_shared<channel_state>(channel_state{type, sources, channels, channel}));
}

} // namespace gr::bss
