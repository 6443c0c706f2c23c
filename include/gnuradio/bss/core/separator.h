/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Pulls overlapped signals apart, by any of the methods. */
#pragma once

#include <gnuradio/bss/core/control.h>
#include <gnuradio/bss/core/options.h>

BSS_BEGIN_API

typedef struct {
    size_t channels;      /* 1 to BSS_MAX_CHANNELS */
    bss_sample_type type; /* of channels and outputs alike */
    size_t sources;       /* 1 to BSS_MAX_SOURCES, or 0 to count them */
    const char* method;   /* a name from bss_method_describe() */
    bool align;           /* remove delays between the channels, in methods that can */
    uint64_t length;      /* frames to come, or 0 if unknown; batch methods then fit them all */
    const bss_setting* settings; /* for the method's own options; read during create only */
    size_t setting_count;
    bss_listener listener; /* hears events as they happen, inside bss_stream_process() */
    double rate;           /* frames a second, or 0 if unknown; with it, frequencies are in hertz */
    size_t threads;        /* the most to use; the output does not depend on it */
} bss_separator_config;

bss_separator_config bss_separator_defaults(size_t channels, bss_sample_type type);
bss_status bss_separator_create(const bss_separator_config* config, bss_stream** stream,
                                bss_error* error);

typedef struct {
    const char* name;
    const char* summary;
    const bss_option* options; /* ends with a NULL name; may itself be NULL */
} bss_method_description;

/* The methods in turn, the default first; NULL past the last. */
const bss_method_description* bss_method_describe(size_t index);

BSS_END_API
