// SPDX-License-Identifier: GPL-3.0-or-later
#include "psk_keywords.h"
#include "receiver.h"

static const binding psk_part([](py::module_& module) {
    module.def("psk_receiver",
               [](int antennas, double rate, bool is_complex, const py::dict& keywords) {
                   const psk_keywords given(antennas, rate, is_complex, keywords);
                   return make_array_receiver(bss_psk_receiver_create, given.config());
               });
});
