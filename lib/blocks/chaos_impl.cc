// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream_block_impl.h"

#include <gnuradio/bss/chaos_separator.h>
#include <gnuradio/bss/chaos_source.h>
#include <gnuradio/bss/core/chaos_source.h>

namespace gr::bss
{

namespace
{

// Only the core reads the maps, so it is asked.
int count_outputs(const stream_factory& create)
{
    bss_stream* trial = create({});
    const size_t outputs = bss_stream_capacity(trial);
    bss_stream_destroy(trial);
    return static_cast<int>(outputs);
}

class chaos_source_impl final : public chaos_source
{
public:
    explicit chaos_source_impl(const bss_chaos_source_config& config)
        : gr::sync_block("chaos_source", no_ports(), io_signature::make(1, 1, sizeof(float)))
    {
        bss_chaos_source* source = nullptr;
        checked(bss_chaos_source_create, &config, &source);
        d_source.reset(source);
    }

    int work(int count, gr_vector_const_void_star& /*inputs*/,
             gr_vector_void_star& outputs) override
    {
        bss_chaos_source_fill(d_source.get(), static_cast<float*>(outputs[0]), count);
        return count;
    }

private:
    std::unique_ptr<bss_chaos_source, void (*)(bss_chaos_source*)> d_source{
        nullptr, bss_chaos_source_destroy};
};

} // namespace

chaos_separator::sptr chaos_separator::make(const std::string& maps, int sources,
                                            const std::string& method, settings options)
{
    options["maps"] = maps;
    const auto create = separator_factory(BSS_REAL, 1, sources, method, false, options);
    return std::make_shared<plain_stream_block<chaos_separator>>(
        "chaos_separator", 1, count_outputs(create), BSS_REAL, create);
}

chaos_source::sptr chaos_source::make(const std::string& map, uint64_t seed, double process_noise)
{
    return std::make_shared<chaos_source_impl>(
        bss_chaos_source_config{map.c_str(), process_noise, seed});
}

} // namespace gr::bss
