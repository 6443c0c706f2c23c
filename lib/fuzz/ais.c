/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Fuzzes the AIS framing and NMEA code. Each input is tried as text, as a payload and as line
 * symbols; whatever is accepted must survive being written and read again. */
#include "ais/fields.h"
#include "ais/frame.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_SENTENCE = 82 };

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fputs("failed: " #condition "\n", stderr), abort()))

static void check_round_trips(const bss_ais_payload* payload, unsigned variant)
{
    char text[BSS_AIS_NMEA_SIZE];
    bss_ais_payload again;
    size_t sentences = bss_ais_to_nmea(payload, 'B', variant, text);
    for (const char* line = text; *line; line += strcspn(line, "\n") + 1, sentences--) {
        REQUIRE(strcspn(line, "\n") < LONGEST_SENTENCE);
    }
    REQUIRE(sentences == 0);
    REQUIRE(bss_ais_from_nmea(text, strlen(text), &again, NULL) == BSS_OK);
    REQUIRE(bss_ais_same_payload(payload, &again));

    int8_t symbols[BSS_AIS_MAX_SYMBOLS];
    const int count = bss_ais_frame(payload, (int)(variant % BSS_AIS_PREAMBLES), symbols);
    int end = 0;
    REQUIRE(bss_ais_find_slip(symbols) == 0);
    REQUIRE(bss_ais_find_closing_flag(symbols, count) == count);
    REQUIRE(bss_ais_deframe(symbols, BSS_AIS_DATA_START, count, &again, &end) == BSS_AIS_GOOD_CRC);
    REQUIRE(end == count && bss_ais_same_payload(payload, &again));

    /* With a wrong symbol it cannot be the same message. */
    symbols[BSS_AIS_DATA_START +
            variant % (unsigned)(count - BSS_AIS_DATA_START - BSS_AIS_FLAG_SYMBOLS)] *= -1;
    REQUIRE(bss_ais_deframe(symbols, BSS_AIS_DATA_START, count, &again, &end) != BSS_AIS_GOOD_CRC ||
            !bss_ais_same_payload(payload, &again));

    if (bss_ais_check_length(payload) == BSS_AIS_USUAL_LENGTH) {
        REQUIRE(payload->size <= bss_ais_longest_padded(bss_ais_type(payload)));
    }
    (void)bss_ais_has_legal_fields(payload);
}

/* A mutation would hardly ever get past the checksums. */
static void mend_checksums(char* text, size_t size)
{
    unsigned sum = 0;
    for (size_t i = 0; i + 2 < size; i++) {
        if (text[i] == '*') {
            text[i + 1] = "0123456789ABCDEF"[sum / 16];
            text[i + 2] = "0123456789ABCDEF"[sum % 16];
        }
        sum = text[i] == '!' ? 0 : sum ^ (unsigned char)text[i];
    }
}

static void try_as_text(const uint8_t* data, size_t size)
{
    char* text = malloc(size); /* exactly, so that a sanitizer sees any read past it */
    REQUIRE(text);
    memcpy(text, data, size);
    for (int mended = 0; mended < 2; mended++) {
        bss_ais_payload payload;
        bss_error error = {{0}};
        if (bss_ais_from_nmea(text, size, &payload, &error) == BSS_OK) {
            check_round_trips(&payload, (unsigned)size);
        } else {
            REQUIRE(error.message[0] && !strchr(error.message, '\n'));
        }
        mend_checksums(text, size);
    }
    free(text);
}

static void try_as_symbols(const uint8_t* data, size_t size)
{
    const int count = 8 * (int)size;
    int8_t* symbols = malloc((size_t)count);
    REQUIRE(symbols);
    for (int k = 0; k < count; k++) {
        symbols[k] = (data[k / 8] >> (k % 8) & 1) ? 1 : -1;
    }
    bss_ais_payload payload;
    int end = 0;
    if (bss_ais_deframe(symbols, 1, count, &payload, &end) != BSS_AIS_NO_FRAME) {
        REQUIRE(end <= count);
        bss_ais_mend_flag(symbols, end);
        REQUIRE(bss_ais_follows_flag(symbols, end));
        check_round_trips(&payload, data[0]);
    }
    free(symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    if (size == 0) {
        return 0;
    }
    bss_ais_payload payload;
    if (bss_ais_from_bytes(data, size, &payload, NULL) == BSS_OK) {
        check_round_trips(&payload, 251U * data[size - 1] + data[0]);
    }
    try_as_text(data, size);
    try_as_symbols(data, size);
    return 0;
}
