// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/core/receiver.h>
#include <gnuradio/bss/receiver_block.h>
#include <gnuradio/bss/settings.h>

#include <functional>
#include <mutex>
#include <optional>

namespace gr::bss
{

//! `count` inputs of samples. A count out of range is for the core to refuse, in its own words.
gr::io_signature::sptr sample_ports(size_t count, bss_sample_type type);

//! Runs a receiver of the C core as a block, and owns its flushing, status, restart and errors.
//! The public class derives from `virtual receiver_block`, and its _impl from both it and this.
class receiver_block_impl : virtual public receiver_block
{
public:
    //! Creates the receiver, or throws. Called again whenever the block starts afresh.
    using factory = std::function<bss_receiver*(const bss_listener&)>;

    //! The factory for one of the core's `create` functions. What `config` points to must last.
    template <typename Config>
    static factory factory_of(bss_status (*create)(const Config*, bss_receiver**, bss_error*),
                              Config config)
    {
        return [create, config](const bss_listener& listener) mutable {
            config.listener = listener;
            bss_receiver* receiver = nullptr;
            checked(create, &config, &receiver);
            return receiver;
        };
    }

    pmt::pmt_t status() override;
    std::string error() override;

    bool start() override;
    void forecast(int noutput_items, gr_vector_int& required) override;
    int general_work(int noutput_items, gr_vector_int& available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override;

protected:
    receiver_block_impl(double rate, factory create);

    //! Sends on an event of the receiver, other than "overload". It may throw.
    virtual void publish(const bss_event& event) = 0;

    //! The centre of this block's input, when an `rx_freq` tag at `frame` gives the radio's.
    virtual double tagged_centre(double frequency, uint64_t /*frame*/) { return frequency; }

    //! From any thread. It also holds for later runs.
    void retune(double frequency);

    //! Sees each tag of the first input, when `frame` frames of this run have been received.
    virtual void see_tag(const gr::tag_t& /*tag*/, uint64_t /*frame*/) {}

    //! Likewise each call of `retune`, and the start of each run after the first.
    virtual void see_retune(double /*frequency*/, uint64_t /*frame*/) {}
    virtual void see_restart() {}

private:
    void restart();
    void hear(const bss_event& event);
    pmt::pmt_t report() const;
    bool ends_within(int input, int items);
    void receive(const gr_vector_const_void_star& inputs, size_t from, size_t to);
    void receive_with_tags(const gr_vector_const_void_star& inputs, size_t frames);

    const double d_status_interval; // frames
    const factory d_create;
    std::mutex d_mutex; // held while the receiver is in use
    std::unique_ptr<bss_receiver, void (*)(bss_receiver*)> d_receiver{nullptr,
                                                                      bss_receiver_destroy};
    uint64_t d_frames = 0, d_last_status = 0;
    std::optional<double> d_frequency; // as last set
    bool d_finished = false;
    std::string d_error;
};

} // namespace gr::bss
