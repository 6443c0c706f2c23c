// SPDX-License-Identifier: GPL-3.0-or-later
#include "command_messages.h"
#include "stream_block_impl.h"

#include <gnuradio/bss/core/separator.h>
#include <gnuradio/bss/separator.h>

namespace gr::bss
{

stream_factory separator_factory(bss_sample_type type, int channels, int sources,
                                 const std::string& method, bool align, const settings& options,
                                 double rate)
{
    return [=](const bss_listener& listener) {
        const auto list = core_settings(options);
        auto config = bss_separator_defaults(channels, type);
        config.sources = sources;
        config.method = method.c_str();
        config.align = align;
        config.rate = rate;
        config.settings = list.data();
        config.setting_count = list.size();
        config.listener = listener;
        bss_stream* stream = nullptr;
        checked(bss_separator_create, &config, &stream);
        return stream;
    };
}

namespace
{

template <typename T>
class separator_impl final : public separator<T>, public stream_block_impl
{
public:
    separator_impl(int channels, int sources, stream_factory create)
        : gr::block("separator", no_ports(), no_ports()),
          stream_block_impl(channels, sources, sample_type<T>, std::move(create))
    {
        listen_for_commands(*this, d_logger, [this](const auto& commands) { carry_out(commands); });
    }

    void set_frozen(bool frozen) override
    {
        carry_out({to_command(frozen ? BSS_FREEZE : BSS_RESUME)});
    }
    void reset() override { carry_out({to_command(BSS_RESET)}); }
    void set_band(const band& wanted) override { carry_out({to_command(wanted)}); }

    void set_pins(const pins& wanted) override
    {
        const auto held = hold_stream();
        pins all = wanted;
        for (const auto& [output, command] : d_pins) {
            all.try_emplace(output);
        }
        for (const auto& [output, one] : all) {
            obey_and_keep(to_command(output, one));
        }
    }

private:
    // GRC calls every setter whenever a variable in it changes, whatever the method. So what
    // changes nothing is not passed on, and cannot be refused.
    bool changes_nothing(const bss_command& command) const
    {
        const bool is_empty =
            command.bandwidth == 0 && !command.has_offset && !command.signature_size;
        switch (command.kind) {
        case BSS_RESUME:
            return !d_frozen;
        case BSS_SET_BAND:
            return is_empty
                       ? d_band.bandwidth == 0
                       : command.offset == d_band.offset && command.bandwidth == d_band.bandwidth;
        case BSS_PIN:
            return is_empty && !d_pins.count(static_cast<int>(command.output));
        default:
            return false;
        }
    }

    void obey_and_keep(const bss_command& command)
    {
        if (changes_nothing(command)) {
            return;
        }
        obey(command);
        if (command.kind == BSS_SET_BAND) {
            d_band = {command.offset, command.bandwidth};
        } else if (command.kind == BSS_PIN) {
            d_pins[static_cast<int>(command.output)] = command;
        } else {
            d_frozen = command.kind == BSS_FREEZE;
        }
    }

    void carry_out(const std::vector<bss_command>& commands)
    {
        const auto held = hold_stream();
        for (const bss_command& command : commands) {
            obey_and_keep(command);
        }
    }

    // A new stream has no weights to hold, so it starts unfrozen.
    void restore_settings() override
    {
        d_frozen = false;
        if (d_band.bandwidth > 0) {
            obey(to_command(d_band));
        }
        for (const auto& [output, command] : d_pins) {
            obey(command);
        }
    }

    bool d_frozen = false;
    band d_band;
    std::map<int, bss_command> d_pins;
};

} // namespace

template <typename T>
typename separator<T>::sptr separator<T>::make(int channels, int sources, const std::string& method,
                                               bool align, const settings& options, double rate)
{
    return std::make_shared<separator_impl<T>>(
        channels, sources,
        separator_factory(sample_type<T>, channels, sources, method, align, options, rate));
}

template class separator<gr_complex>;
template class separator<float>;

} // namespace gr::bss
