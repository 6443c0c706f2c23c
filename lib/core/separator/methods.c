/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "separator/method.h"

#include "base/numbers.h"

/* The default comes first. */
// clang-format off
#define EACH_METHOD(row) \
    row(auto) \
    row(kde) \
    row(band) \
    row(mle) \
    row(infomax) \
    row(fastica) \
    row(jade) \
    row(network) \
    row(chaos) \
    row(epf) \
    row(upf) \
    row(bootstrap) \
    row(echo) \
    row(fading) \
    row(psk) \
    row(frft) \
    row(hop) \
    row(frft_paper)

// clang-format on

#define DECLARE(name) extern const bss_method bss_method_##name;
#define ADDRESS(name) &bss_method_##name,

EACH_METHOD(DECLARE)

const bss_method* bss_method_at(size_t index)
{
    static const bss_method* const methods[] = {EACH_METHOD(ADDRESS) NULL};
    return methods[bss_min(index, BSS_COUNT(methods) - 1)];
}
