// SPDX-License-Identifier: GPL-3.0-or-later
#include "command_messages.h"
#include "stream_block_impl.h"

#include <gnuradio/bss/core/jammer_canceller.h>
#include <gnuradio/bss/jammer_canceller.h>

namespace gr::bss
{

namespace
{

template <typename T>
class jammer_canceller_impl final : public jammer_canceller<T>, public stream_block_impl
{
public:
    jammer_canceller_impl(int channels, int outputs, stream_factory create)
        : gr::block("jammer_canceller", no_ports(), no_ports()),
          stream_block_impl(channels, outputs, sample_type<T>, std::move(create))
    {
        listen_for_commands(*this, d_logger, [this](const auto& commands) { carry_out(commands); });
    }

    void set_frozen(bool frozen) override
    {
        carry_out({to_command(frozen ? BSS_FREEZE : BSS_RESUME)});
    }
    void reset() override { carry_out({to_command(BSS_RESET)}); }

private:
    void carry_out(const std::vector<bss_command>& commands)
    {
        const auto held = hold_stream();
        for (const bss_command& command : commands) {
            obey(command);
        }
    }
};

} // namespace

template <typename T>
typename jammer_canceller<T>::sptr jammer_canceller<T>::make(int channels, int outputs,
                                                             std::optional<double> threshold_db,
                                                             std::optional<int> window)
{
    auto config = bss_jammer_canceller_defaults(channels, sample_type<T>);
    config.outputs = outputs;
    config.threshold_db = threshold_db.value_or(config.threshold_db);
    config.window = window.value_or(config.window);
    const auto create = [config](const bss_listener&) {
        bss_stream* stream = nullptr;
        checked(bss_jammer_canceller_create, &config, &stream);
        return stream;
    };
    return std::make_shared<jammer_canceller_impl<T>>(channels, outputs, create);
}

template class jammer_canceller<gr_complex>;
template class jammer_canceller<float>;

} // namespace gr::bss
