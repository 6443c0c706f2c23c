/* SPDX-License-Identifier: GPL-3.0-or-later */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Bins, rows or samples from `first` up to `end`. */
typedef struct {
    int64_t first, end;
} bss_span;

static inline int64_t bss_span_length(bss_span span)
{
    return span.end > span.first ? span.end - span.first : 0;
}

static inline bss_span bss_span_overlap(bss_span a, bss_span b)
{
    return (bss_span){a.first > b.first ? a.first : b.first, a.end < b.end ? a.end : b.end};
}

static inline bss_span bss_span_hull(bss_span a, bss_span b)
{
    return (bss_span){a.first < b.first ? a.first : b.first, a.end > b.end ? a.end : b.end};
}

static inline bss_span bss_span_widened(bss_span span, int64_t by)
{
    return (bss_span){span.first - by, span.end + by};
}

static inline bool bss_spans_meet(bss_span a, bss_span b)
{
    return bss_span_length(bss_span_overlap(a, b)) > 0;
}

static inline bool bss_span_holds(bss_span span, int64_t at)
{
    return span.first <= at && at < span.end;
}

/* The first of the span's two edges that lies after `after`, or `end` if that comes sooner. */
static inline int64_t bss_span_next_edge(bss_span span, int64_t after, int64_t end)
{
    const int64_t edge = span.first > after ? span.first : span.end;
    return edge > after && edge < end ? edge : end;
}
