/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/frame.h"

#include "ais/fields.h"

#include <string.h>

enum {
    FLAG = 0x7E,
    STUFFING_RUN = 5,        /* ones after which a zero is inserted */
    CRC_POLYNOMIAL = 0x8408, /* x^16 + x^12 + x^5 + 1, least significant bit first */
};

static unsigned crc16(const uint8_t* bytes, size_t size)
{
    unsigned crc = 0xFFFF;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) {
            crc = (crc >> 1) ^ ((crc & 1) ? CRC_POLYNOMIAL : 0);
        }
    }
    return crc ^ 0xFFFF;
}

typedef struct {
    int8_t* symbols;
    int count;
    int level;
    int ones;
} line;

/* NRZI: a zero changes the level. */
static void send_bit(line* out, unsigned bit)
{
    out->level = bit ? out->level : -out->level;
    out->ones = bit ? out->ones + 1 : 0;
    out->symbols[out->count++] = (int8_t)out->level;
}

static void send_flag(line* out)
{
    for (int bit = 0; bit < 8; bit++) {
        send_bit(out, (FLAG >> bit) & 1);
    }
}

static void send_stuffed(line* out, unsigned byte)
{
    for (int bit = 0; bit < 8; bit++) {
        send_bit(out, (byte >> bit) & 1);
        if (out->ones == STUFFING_RUN) {
            send_bit(out, 0);
        }
    }
}

void bss_ais_preamble(int preamble, int8_t* symbols)
{
    line out = {.level = (preamble & 1) ? -1 : 1};
    out.symbols = symbols;
    for (int i = 0; i < BSS_AIS_RAMP_SYMBOLS + BSS_AIS_TRAINING_SYMBOLS; i++) {
        send_bit(&out, (i + preamble / 2) & 1);
    }
    send_flag(&out);
}

int bss_ais_preamble_errors(const int8_t* symbols, int preamble, int first)
{
    int8_t expected[BSS_AIS_DATA_START];
    bss_ais_preamble(preamble, expected);
    int errors = 0;
    for (int k = first; k < BSS_AIS_DATA_START; k++) {
        errors += symbols[k] != expected[k];
    }
    return errors;
}

int bss_ais_frame(const bss_ais_payload* payload, int preamble, int8_t* symbols)
{
    bss_ais_preamble(preamble, symbols);
    line out = {symbols, BSS_AIS_DATA_START, symbols[BSS_AIS_DATA_START - 1], 0};
    for (size_t i = 0; i < payload->size; i++) {
        send_stuffed(&out, payload->bytes[i]);
    }
    const unsigned crc = crc16(payload->bytes, payload->size);
    send_stuffed(&out, crc & 0xFF);
    send_stuffed(&out, crc >> 8);
    send_flag(&out);
    return out.count;
}

bool bss_ais_follows_flag(const int8_t* symbols, int end)
{
    unsigned bits = 0;
    for (int bit = 0; bit < 8; bit++) {
        const int at = end - BSS_AIS_FLAG_SYMBOLS + bit;
        bits |= (unsigned)(symbols[at] == symbols[at - 1]) << bit;
    }
    return bits == FLAG;
}

void bss_ais_mend_flag(int8_t* symbols, int end)
{
    line out = {.count = end - BSS_AIS_FLAG_SYMBOLS};
    out.symbols = symbols;
    out.level = symbols[out.count - 1] > 0 ? 1 : -1;
    send_flag(&out);
}

int bss_ais_find_slip(const int8_t* symbols)
{
    for (int i = 0; i <= 2 * BSS_AIS_MAX_SLIP; i++) {
        const int slip = i % 2 ? -(i + 1) / 2 : i / 2;
        if (bss_ais_follows_flag(symbols, BSS_AIS_DATA_START + slip)) {
            return slip;
        }
    }
    return 0;
}

unsigned bss_ais_peek_type(const int8_t* symbols, int start)
{
    unsigned byte = 0;
    for (int bit = 0; bit < 8; bit++) {
        byte |= (unsigned)(symbols[start + bit] == symbols[start + bit - 1]) << bit;
    }
    return byte >> 2;
}

int bss_ais_find_closing_flag(const int8_t* symbols, int count)
{
    for (int end = BSS_AIS_EARLIEST_CLOSE + 1; end <= count; end++) {
        if (bss_ais_follows_flag(symbols, end)) {
            return end;
        }
    }
    return count + 1;
}

static bss_ais_frame_check check_frame(const uint8_t* bytes, int bits, bss_ais_payload* payload)
{
    const int size = bits / 8 - BSS_AIS_CRC_BYTES;
    if (bits % 8 != 0 || size < BSS_AIS_MIN_BYTES) {
        return BSS_AIS_NO_FRAME;
    }
    payload->size = (size_t)size;
    memcpy(payload->bytes, bytes, payload->size);
    const unsigned sent = bytes[size] | (unsigned)bytes[size + 1] << 8;
    return crc16(bytes, payload->size) == sent ? BSS_AIS_GOOD_CRC : BSS_AIS_BAD_CRC;
}

/* A burst's very end is often spoilt, by its own transmitter or by a stronger one that stops. Where
 * the type says that the frame must end, half of the flag will do. */
static bool must_close_here(const int8_t* symbol, const uint8_t* bytes, int bits)
{
    if (bits % 8 != 0) {
        return false;
    }
    const int size = bits / 8 - BSS_AIS_CRC_BYTES;
    const unsigned type = bytes[0] >> 2;
    return (size == (int)bss_ais_longest_payload(type) ||
            size == (int)bss_ais_longest_padded(type)) &&
           symbol[0] != symbol[-1] && symbol[1] == symbol[0] && symbol[2] == symbol[0] &&
           symbol[3] == symbol[0];
}

bss_ais_frame_check bss_ais_deframe(const int8_t* symbols, int start, int count,
                                    bss_ais_payload* payload, int* end)
{
    /* The closing flag's first six bits land in the spare byte before it is recognised. */
    uint8_t bytes[BSS_AIS_MAX_BYTES + BSS_AIS_CRC_BYTES + 1] = {0};
    int bits = 0;
    int ones = 0;
    for (int at = start; at + 1 < count && bits < 8 * (int)sizeof bytes; at++) {
        const bool one = symbols[at] == symbols[at - 1];
        if (ones < STUFFING_RUN) {
            *end = at + BSS_AIS_FLAG_SYMBOLS;
            if (*end <= count && must_close_here(symbols + at, bytes, bits) &&
                check_frame(bytes, bits, payload) == BSS_AIS_GOOD_CRC) {
                return BSS_AIS_GOOD_CRC;
            }
            bytes[bits / 8] |= (uint8_t)(one << (bits % 8));
            bits++;
        } else if (one) {
            *end = at + 2;
            return check_frame(bytes, bits - (STUFFING_RUN + 1), payload);
        }
        ones = one ? ones + 1 : 0;
    }
    return BSS_AIS_NO_FRAME;
}
