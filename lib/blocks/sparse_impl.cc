// SPDX-License-Identifier: GPL-3.0-or-later
// The blocks for chirps and hoppers.
#include "stream_block_impl.h"

#include <gnuradio/bss/chirp_separator.h>
#include <gnuradio/bss/core/frft.h>
#include <gnuradio/bss/frft.h>
#include <gnuradio/bss/hop_separator.h>

namespace gr::bss
{

namespace
{

io_signature::sptr one_port(int samples)
{
    return io_signature::make(1, 1, samples * static_cast<int>(sizeof(gr_complex)));
}

class frft_impl final : public frft
{
public:
    using transform = std::unique_ptr<bss_frft, void (*)(bss_frft*)>;

    frft_impl(transform core, int length, bool vectors)
        : gr::sync_block("frft", one_port(vectors ? length : 1), one_port(vectors ? length : 1)),
          d_core(std::move(core)), d_length(length)
    {
        set_output_multiple(vectors ? 1 : length);
    }

    void set_order(double order) override
    {
        const std::lock_guard lock(d_mutex);
        checked(bss_frft_set_order, d_core.get(), order);
    }

    int work(int count, gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) override
    {
        const std::lock_guard lock(d_mutex);
        for (size_t frame = 0; frame < static_cast<size_t>(count / output_multiple()); frame++) {
            bss_frft_run(d_core.get(), static_cast<const float*>(inputs[0]) + 2 * frame * d_length,
                         static_cast<float*>(outputs[0]) + 2 * frame * d_length);
        }
        return count;
    }

private:
    std::mutex d_mutex;
    const transform d_core;
    const size_t d_length;
};

} // namespace

frft::sptr frft::make(int length, double order, bool vectors)
{
    bss_frft* core = nullptr;
    checked(bss_frft_create, length, order, &core);
    return std::make_shared<frft_impl>(frft_impl::transform(core, bss_frft_destroy), length,
                                       vectors);
}

template <typename T>
typename chirp_separator<T>::sptr chirp_separator<T>::make(int channels, int sources,
                                                           const settings& options)
{
    return std::make_shared<plain_stream_block<chirp_separator>>(
        "chirp_separator", channels, sources, sample_type<T>,
        separator_factory(sample_type<T>, channels, sources, "frft", false, options));
}

template <typename T>
typename hop_separator<T>::sptr hop_separator<T>::make(int channels, int sources,
                                                       const settings& options)
{
    return std::make_shared<plain_stream_block<hop_separator>>(
        "hop_separator", channels, sources, sample_type<T>,
        separator_factory(sample_type<T>, channels, sources, "hop", false, options));
}

template class chirp_separator<gr_complex>;
template class chirp_separator<float>;
template class hop_separator<gr_complex>;
template class hop_separator<float>;

} // namespace gr::bss
