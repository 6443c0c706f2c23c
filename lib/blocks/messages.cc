// SPDX-License-Identifier: GPL-3.0-or-later
#include "messages.h"

#include <algorithm>
#include <cstring>

namespace gr::bss
{

static pmt::pmt_t to_rows(const bss_field& field)
{
    const auto* entries = reinterpret_cast<const std::complex<double>*>(field.values);
    auto rows = pmt::make_vector(field.rows, pmt::PMT_NIL);
    for (size_t row = 0; row < field.rows; row++) {
        pmt::vector_set(rows, row,
                        pmt::init_c64vector(field.columns, entries + row * field.columns));
    }
    return rows;
}

pmt::pmt_t to_value(const bss_field& field)
{
    switch (field.kind) {
    case BSS_FIELD_INTEGER:
        return pmt::from_long(static_cast<long>(field.number));
    case BSS_FIELD_NUMBER:
        return pmt::from_double(field.number);
    case BSS_FIELD_TEXT:
        return pmt::intern(field.text);
    case BSS_FIELD_NUMBERS:
        return pmt::init_f64vector(field.columns, field.values);
    case BSS_FIELD_FLAG:
        return pmt::from_bool(field.number != 0);
    case BSS_FIELD_SAMPLES:
        return pmt::init_c32vector(field.columns,
                                   reinterpret_cast<const std::complex<float>*>(field.floats));
    case BSS_FIELD_FLOATS:
        return pmt::init_f32vector(field.columns, field.floats);
    case BSS_FIELD_BYTES:
        return pmt::init_u8vector(field.columns, field.bytes);
    default:
        return to_rows(field);
    }
}

pmt::pmt_t to_dictionary(const bss_event& event, std::initializer_list<std::string_view> without)
{
    auto dictionary =
        pmt::dict_add(pmt::make_dict(), pmt::mp("sample"), pmt::from_uint64(event.sample));
    for (size_t i = 0; i < event.field_count; i++) {
        const bss_field& field = event.fields[i];
        if (std::find(without.begin(), without.end(), field.name) == without.end()) {
            dictionary = pmt::dict_add(dictionary, pmt::intern(field.name), to_value(field));
        }
    }
    return dictionary;
}

pmt::pmt_t to_pdu(const bss_event& event, const char* data,
                  std::initializer_list<std::string_view> without)
{
    const bss_field& field = *bss_event_field(&event, data);
    const auto* text = reinterpret_cast<const uint8_t*>(field.text);
    return pmt::cons(to_dictionary(event, without),
                     field.kind == BSS_FIELD_TEXT ? pmt::init_u8vector(strlen(field.text), text)
                                                  : to_value(field));
}

bss_listener keep_as_dictionary(pmt::pmt_t& dictionary)
{
    const auto keep = [](void* result, const bss_event* event) {
        *static_cast<pmt::pmt_t*>(result) = to_dictionary(*event);
    };
    return {keep, &dictionary};
}

} // namespace gr::bss
