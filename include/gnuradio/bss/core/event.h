/* SPDX-License-Identifier: GPL-3.0-or-later */
/* How the core says what it has found: named events made of named fields. */
#pragma once

#include <gnuradio/bss/core/base.h>

BSS_BEGIN_API

typedef enum {
    BSS_FIELD_INTEGER, /* number */
    BSS_FIELD_NUMBER,  /* number */
    BSS_FIELD_TEXT,    /* text */
    BSS_FIELD_NUMBERS, /* values: `columns` doubles */
    BSS_FIELD_MATRIX,  /* values: rows x columns pairs of doubles (re, im), row by row */
    BSS_FIELD_FLAG,    /* number: 0 or 1 */
    BSS_FIELD_SAMPLES, /* floats: `columns` pairs (re, im) */
    BSS_FIELD_FLOATS,  /* floats: `columns` of them */
    BSS_FIELD_BYTES    /* bytes: `columns` of them */
} bss_field_kind;

typedef struct {
    const char* name;
    bss_field_kind kind;
    double number;
    const char* text;
    union {
        const double* values;
        const float* floats;
        const uint8_t* bytes;
    };
    size_t rows, columns;
} bss_field;

#define BSS_WHOLE_STREAM (-1)

typedef struct {
    const char* name; /* "status", or something that happened on one output, such as "hop" */
    uint64_t sample;  /* where in the stream */
    int output;       /* which output it concerns, or BSS_WHOLE_STREAM */
    const bss_field* fields;
    size_t field_count;
} bss_event;

/* The event and all that it points to last only for the call. `hear` may be NULL. */
typedef struct {
    void (*hear)(void* context, const bss_event* event);
    void* context;
} bss_listener;

/* NULL if the event has no such field. */
const bss_field* bss_event_field(const bss_event* event, const char* name);

BSS_END_API
