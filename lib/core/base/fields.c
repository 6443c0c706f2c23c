/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "base/fields.h"

#include <string.h>

void bss_add_field(bss_fields* fields, bss_field field)
{
    if (fields->count < BSS_MAX_FIELDS) {
        fields->items[fields->count++] = field;
    }
}

void bss_add_integer(bss_fields* fields, const char* name, int64_t value)
{
    bss_add_field(fields,
                  (bss_field){.name = name, .kind = BSS_FIELD_INTEGER, .number = (double)value});
}

void bss_add_number(bss_fields* fields, const char* name, double value)
{
    bss_add_field(fields, (bss_field){.name = name, .kind = BSS_FIELD_NUMBER, .number = value});
}

void bss_add_text(bss_fields* fields, const char* name, const char* text)
{
    bss_add_field(fields, (bss_field){.name = name, .kind = BSS_FIELD_TEXT, .text = text});
}

void bss_add_numbers(bss_fields* fields, const char* name, const double* values, size_t count)
{
    bss_add_field(fields, (bss_field){name, BSS_FIELD_NUMBERS, .values = values, .rows = 1,
                                      .columns = count});
}

void bss_add_matrix(bss_fields* fields, const char* name, const double complex* entries,
                    size_t rows, size_t columns)
{
    bss_add_field(fields, (bss_field){name, BSS_FIELD_MATRIX, .values = (const double*)entries,
                                      .rows = rows, .columns = columns});
}

void bss_add_flag(bss_fields* fields, const char* name, bool value)
{
    bss_add_field(fields, (bss_field){.name = name, .kind = BSS_FIELD_FLAG, .number = value});
}

void bss_add_samples(bss_fields* fields, const char* name, const float complex* samples,
                     size_t count)
{
    bss_add_field(fields, (bss_field){name, BSS_FIELD_SAMPLES, .floats = (const float*)samples,
                                      .rows = 1, .columns = count});
}

void bss_add_floats(bss_fields* fields, const char* name, const float* values, size_t count)
{
    bss_add_field(
        fields, (bss_field){name, BSS_FIELD_FLOATS, .floats = values, .rows = 1, .columns = count});
}

void bss_add_bytes(bss_fields* fields, const char* name, const uint8_t* bytes, size_t count)
{
    bss_add_field(fields,
                  (bss_field){name, BSS_FIELD_BYTES, .bytes = bytes, .rows = 1, .columns = count});
}

void bss_announce(const bss_listener* listener, const char* name, uint64_t sample, int output,
                  const bss_fields* fields)
{
    if (listener->hear) {
        const bss_event event = {name, sample, output, fields->items, fields->count};
        listener->hear(listener->context, &event);
    }
}

const bss_field* bss_event_field(const bss_event* event, const char* name)
{
    for (size_t i = 0; i < event->field_count; i++) {
        if (strcmp(event->fields[i].name, name) == 0) {
            return &event->fields[i];
        }
    }
    return NULL;
}
