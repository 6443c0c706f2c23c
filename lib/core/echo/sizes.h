/* SPDX-License-Identifier: GPL-3.0-or-later */
#pragma once

enum {
    BSS_MULTITAP_MARGIN = 48,    /* frames */
    BSS_MULTITAP_WINDOW = 32768, /* frames that a fit or an update looks at, at most */
    BSS_MULTITAP_STRIDE = 8192,  /* frames that suit one update */
    BSS_MULTITAP_LEAST = 1024,   /* frames below which nothing is tested, fitted or updated */
    BSS_MULTITAP_TAPS = 25,      /* a good default: undoes echoes up to about 12 samples late */
    BSS_MULTITAP_MOST_TAPS = 65
};
