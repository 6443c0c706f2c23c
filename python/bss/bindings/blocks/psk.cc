// SPDX-License-Identifier: GPL-3.0-or-later
#include "psk_keywords.h"
#include "receiver_block.h"

#include <gnuradio/bss/psk_receiver.h>

using namespace gr::bss;

static psk_receiver::sptr for_streams(int antennas, double rate, int signals,
                                      const std::string& output, bool real,
                                      const py::kwargs& keywords)
{
    const psk_keywords given(antennas, rate, !real, py::dict("signals"_a = signals, **keywords));
    return psk_receiver::make(given.config(), output);
}

static psk_pdu_receiver::sptr for_pdus(double rate, const std::string& output,
                                       const py::kwargs& keywords)
{
    if (keywords.contains("pins")) {
        throw py::value_error("PDUs leave on one port, so there are no pins; use a PDU Filter");
    }
    return psk_pdu_receiver::make(psk_keywords(1, rate, true, keywords).config(), output);
}

static const binding psk_part([](py::module_& module) {
    receiver_block_class<psk_receiver>(
        module, "psk_receiver",
        "One input for each antenna, one output for each PSK signal. The keywords are those of "
        "bss.psk.Receiver.")
        .def(py::init(&for_streams), "antennas"_a, "rate"_a, "signals"_a = 1,
             "output"_a = "symbols", "real"_a = false);
    py::class_<psk_pdu_receiver, gr::block, gr::basic_block, psk_pdu_receiver::sptr>(
        module, "psk_pdu_receiver", "The PSK receiver, for the Scanner's PDUs.")
        .def(py::init(&for_pdus), "rate"_a, "output"_a = "symbols");
});
