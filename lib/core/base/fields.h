/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Building events. A field keeps the pointer that it is given, not a copy. */
#pragma once

#include <gnuradio/bss/core/event.h>

#include <complex.h>

enum { BSS_MAX_FIELDS = 40 };

typedef struct {
    bss_field items[BSS_MAX_FIELDS];
    size_t count;
} bss_fields;

void bss_add_field(bss_fields* fields, bss_field field);
void bss_add_integer(bss_fields* fields, const char* name, int64_t value);
void bss_add_number(bss_fields* fields, const char* name, double value);
void bss_add_text(bss_fields* fields, const char* name, const char* text);
void bss_add_numbers(bss_fields* fields, const char* name, const double* values, size_t count);
void bss_add_matrix(bss_fields* fields, const char* name, const double complex* entries,
                    size_t rows, size_t columns);
void bss_add_flag(bss_fields* fields, const char* name, bool value);
void bss_add_samples(bss_fields* fields, const char* name, const float complex* samples,
                     size_t count);
void bss_add_floats(bss_fields* fields, const char* name, const float* values, size_t count);
void bss_add_bytes(bss_fields* fields, const char* name, const uint8_t* bytes, size_t count);

void bss_announce(const bss_listener* listener, const char* name, uint64_t sample, int output,
                  const bss_fields* fields);
