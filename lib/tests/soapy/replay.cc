// SPDX-License-Identifier: GPL-3.0-or-later
// A SoapySDR receiver that plays a file round and round, to try flowgraphs without a radio.
//
//   driver=bss_replay,file=PATH   interleaved cf32 samples, such as a .sigmf-data file
//   channels=N                    how many are interleaved; 1 unless given
//   overflow_at=N,lost=M          after N samples, report an overflow and skip M
//   reductions=true               an SDRplay's gain stages, which scale the samples down
//   paced=true                    keep to the sample rate; else play as fast as it is read
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>

#include <algorithm>
#include <chrono>
#include <complex>
#include <fstream>
#include <thread>

namespace
{

using sample = std::complex<float>;
using steady = std::chrono::steady_clock;

constexpr size_t TRANSFER_SAMPLES = 1 << 14;
constexpr double HIGHEST_RATE = 1e9, HIGHEST_FREQUENCY = 1e11;
const SoapySDR::Range GAINS(0, 100), IF_REDUCTIONS(20, 59), RF_REDUCTIONS(0, 9); // dB

template <typename T>
T argument(const SoapySDR::Kwargs& arguments, const std::string& name, T preset)
{
    const auto found = arguments.find(name);
    return found == arguments.end() ? preset : SoapySDR::StringToSetting<T>(found->second);
}

std::vector<std::vector<sample>> read_channels(const std::string& path, size_t count)
{
    std::ifstream file(path, std::ios::binary);
    std::vector<std::vector<sample>> channels(count);
    std::vector<sample> frame(count);
    const auto frame_bytes = static_cast<std::streamsize>(count * sizeof(sample));
    while (count > 0 && file.read(reinterpret_cast<char*>(frame.data()), frame_bytes)) {
        for (size_t c = 0; c < count; c++) {
            channels[c].push_back(frame[c]);
        }
    }
    if (count == 0 || channels[0].empty()) {
        throw std::runtime_error("bss_replay: no samples in file '" + path + "'");
    }
    return channels;
}

class replay : public SoapySDR::Device
{
public:
    explicit replay(const SoapySDR::Kwargs& arguments)
        : d_file(read_channels(argument<std::string>(arguments, "file", ""),
                               argument<size_t>(arguments, "channels", 1))),
          d_overflow_at(argument<size_t>(arguments, "overflow_at", SIZE_MAX)),
          d_lost(argument<size_t>(arguments, "lost", 0)),
          d_paced(argument<bool>(arguments, "paced", false)),
          d_reductions(argument<bool>(arguments, "reductions", false))
    {
    }

    size_t getNumChannels(int direction) const override
    {
        return direction == SOAPY_SDR_RX ? d_file.size() : 0;
    }

    // The code that GRC generates sets all of these, and gr-soapy checks them first.
    bool hasDCOffsetMode(int, size_t) const override { return true; }
    std::vector<std::string> listAntennas(int, size_t) const override { return {"RX"}; }
    std::vector<std::string> listGains(int, size_t) const override
    {
        return d_reductions ? std::vector<std::string>{"IFGR", "RFGR"}
                            : std::vector<std::string>{"TUNER"};
    }
    SoapySDR::Range getGainRange(int, size_t, const std::string& name) const override
    {
        return name == "IFGR" ? IF_REDUCTIONS : name == "RFGR" ? RF_REDUCTIONS : GAINS;
    }
    void setGain(int, size_t, const std::string& name, double db) override
    {
        if (d_reductions) {
            (name == "IFGR" ? d_if_reduction : d_rf_reduction) = db;
        }
    }
    SoapySDR::RangeList getSampleRateRange(int, size_t) const override
    {
        return {{1, HIGHEST_RATE}};
    }
    SoapySDR::RangeList getFrequencyRange(int, size_t) const override
    {
        return {{0, HIGHEST_FREQUENCY}};
    }
    void setSampleRate(int, size_t, double rate) override { d_rate = rate; }
    double getSampleRate(int, size_t) const override { return d_rate; }
    void setFrequency(int, size_t, double frequency, const SoapySDR::Kwargs&) override
    {
        d_frequency = frequency;
    }
    double getFrequency(int, size_t) const override { return d_frequency; }

    //! GRC's RTL-SDR Source passes this in newer releases, and gr-soapy refuses what is not listed.
    SoapySDR::ArgInfoList getStreamArgsInfo(int, size_t) const override
    {
        SoapySDR::ArgInfo ignored;
        ignored.key = "bufflen";
        return {ignored};
    }

    SoapySDR::Stream* setupStream(int, const std::string& format,
                                  const std::vector<size_t>& channels,
                                  const SoapySDR::Kwargs&) override
    {
        if (format != SOAPY_SDR_CF32) {
            throw std::runtime_error("bss_replay plays CF32, not " + format);
        }
        d_streamed = channels.empty() ? std::vector<size_t>{0} : channels;
        return reinterpret_cast<SoapySDR::Stream*>(this);
    }

    size_t getStreamMTU(SoapySDR::Stream*) const override { return TRANSFER_SAMPLES; }

    int activateStream(SoapySDR::Stream*, int, long long, size_t) override
    {
        d_due = steady::now();
        return 0;
    }

    int readStream(SoapySDR::Stream*, void* const* buffers, size_t room, int& flags, long long&,
                   long) override
    {
        flags = 0;
        if (d_position == d_overflow_at) {
            d_overflow_at = SIZE_MAX;
            d_position += d_lost;
            return SOAPY_SDR_OVERFLOW;
        }
        const size_t start = d_position % d_file[0].size();
        const size_t count = std::min(
            {room, TRANSFER_SAMPLES, d_file[0].size() - start, d_overflow_at - d_position});
        const auto scale =
            static_cast<float>(std::pow(10, -(d_if_reduction + d_rf_reduction) / 20));
        for (size_t i = 0; i < d_streamed.size(); i++) {
            const sample* first = &d_file.at(d_streamed[i])[start];
            std::transform(first, first + count, static_cast<sample*>(buffers[i]),
                           [scale](sample x) { return x * scale; });
        }
        d_position += count;
        if (d_paced) {
            const std::chrono::duration<double> length(static_cast<double>(count) / d_rate);
            d_due += std::chrono::duration_cast<steady::duration>(length);
            std::this_thread::sleep_until(d_due);
        }
        return static_cast<int>(count);
    }

private:
    const std::vector<std::vector<sample>> d_file;
    std::vector<size_t> d_streamed;
    size_t d_position = 0, d_overflow_at;
    const size_t d_lost;
    const bool d_paced, d_reductions;
    double d_rate = 1e6, d_frequency = 0, d_if_reduction = 0, d_rf_reduction = 0;
    steady::time_point d_due;
};

// Only a search that names a file finds it, so it never stands in for a real radio.
SoapySDR::KwargsList find(const SoapySDR::Kwargs& arguments)
{
    return SoapySDR::KwargsList(arguments.count("file"), arguments);
}

SoapySDR::Device* make(const SoapySDR::Kwargs& arguments)
{
    return new replay(arguments);
}

const SoapySDR::Registry registry("bss_replay", find, make, SOAPY_SDR_ABI_VERSION);

} // namespace
