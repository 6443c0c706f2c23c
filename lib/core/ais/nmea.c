/* SPDX-License-Identifier: GPL-3.0-or-later */
/* !AIVDM sentences: six payload bits a character, 60 characters a sentence. */
#include "ais/nmea.h"

#include "ais/fields.h"
#include "ais/standard.h"
#include "base/numbers.h"
#include "base/status.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    BITS_PER_CHARACTER = 6,
    SENTENCE_CHARACTERS = 60, /* keeps a sentence within NMEA's 82 */
    LONGEST_TAG_BLOCK = BSS_AIS_TAG_BLOCK_SIZE - 1,
    LONGEST_LINE = 511, /* some programs put a whole message in one sentence */
};

static unsigned checksum(const char* from, const char* to)
{
    unsigned sum = 0;
    while (from < to) {
        sum ^= (unsigned char)*from++;
    }
    return sum;
}

static char armour(unsigned value)
{
    return (char)(value < 40 ? value + '0' : value - 40 + '`');
}

size_t bss_ais_write_sentences(const bss_ais_payload* payload, bool own, const char* channel,
                               unsigned sequence, char text[BSS_AIS_NMEA_SIZE])
{
    const size_t bits = 8 * bss_min(payload->size, BSS_AIS_MAX_BYTES);
    const size_t characters = (bits + BITS_PER_CHARACTER - 1) / BITS_PER_CHARACTER;
    const size_t sentences = (characters + SENTENCE_CHARACTERS - 1) / SENTENCE_CHARACTERS;
    const char identifier[] = {sentences > 1 ? (char)('0' + sequence % 10) : '\0', '\0'};
    const char* const limit = text + BSS_AIS_NMEA_SIZE;
    *text = '\0';
    for (size_t sentence = 1, at = 0; sentence <= sentences; sentence++) {
        const char* const body = text + 1;
        text += snprintf(text, limit - text, "!AIVD%c,%zu,%zu,%s,%s,", own ? 'O' : 'M', sentences,
                         sentence, identifier, channel);
        for (; at < bss_min(characters, sentence * SENTENCE_CHARACTERS); at++) {
            *text++ = armour(bss_ais_field(payload, at * BITS_PER_CHARACTER, BITS_PER_CHARACTER));
        }
        const size_t fill = sentence == sentences ? characters * BITS_PER_CHARACTER - bits : 0;
        text += snprintf(text, limit - text, ",%zu", fill);
        text += snprintf(text, limit - text, "*%02X\r\n", checksum(body, text));
    }
    return sentences;
}

size_t bss_ais_to_nmea(const bss_ais_payload* payload, char channel, unsigned sequence,
                       char text[BSS_AIS_NMEA_SIZE])
{
    return bss_ais_write_sentences(payload, false, (char[]){channel, '\0'}, sequence, text);
}

/* Appends ",key:value". What NMEA reserves is written as ^ and its code, so that it stays text. */
static size_t append_tag(char* block, size_t length, char key, const char* value)
{
    if (!value || !*value || length > LONGEST_TAG_BLOCK) {
        return length;
    }
    length += (size_t)sprintf(block + length, "%s%c:", length > 1 ? "," : "", key);
    for (; *value && length <= LONGEST_TAG_BLOCK; value++) {
        const bool plain = *value >= ' ' && *value < '~' && !strchr("$*,!\\^", *value);
        length += (size_t)sprintf(block + length, plain ? "%c" : "^%02X", (unsigned char)*value);
    }
    return length;
}

bss_status bss_ais_tag_block(const char* station, double time, const char* text,
                             char block[BSS_AIS_TAG_BLOCK_SIZE], bss_error* error)
{
    char seconds[16] = "";
    if (!isnan(time)) {
        BSS_TRY(bss_check_range(error, "a tag block's time", time, 0, 1e10));
        snprintf(seconds, sizeof seconds, "%.0f", floor(time));
    }
    char tags[LONGEST_TAG_BLOCK + 16] = "\\";
    size_t length = append_tag(tags, 1, 's', station);
    length = append_tag(tags, length, 'c', seconds);
    length = append_tag(tags, length, 't', text);
    if (length + strlen("*00\\") > LONGEST_TAG_BLOCK) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "the station's name and the text are too long: a tag block holds %d "
                        "characters",
                        LONGEST_TAG_BLOCK);
    }
    sprintf(tags + length, "*%02X\\", checksum(tags + 1, tags + length));
    snprintf(block, BSS_AIS_TAG_BLOCK_SIZE, "%.*s", length > 1 ? LONGEST_TAG_BLOCK : 0, tags);
    return BSS_OK;
}

typedef struct {
    bss_ais_payload payload;
    size_t bits;
    int sentences, total;
} assembly;

static bss_status append_characters(assembly* message, const char* text, int fill, bss_error* error)
{
    for (; *text != ','; text++) {
        const unsigned value = (unsigned)(*text < '`' ? *text - '0' : *text - '`' + 40);
        if (value >= 64 || armour(value) != *text) {
            return bss_fail(error, BSS_BAD_ARGUMENT, "an NMEA payload holds the byte 0x%02X",
                            (unsigned char)*text);
        }
        const int unused = text[1] == ',' ? fill : 0;
        const size_t width = (size_t)(BITS_PER_CHARACTER - unused);
        if (message->bits + width > 8 * (size_t)BSS_AIS_MAX_BYTES) {
            return bss_fail(error, BSS_BAD_ARGUMENT, "an AIS message has at most %d bits",
                            8 * BSS_AIS_MAX_BYTES);
        }
        bss_ais_set_field(&message->payload, message->bits, width, value >> unused);
        message->bits += width;
    }
    return BSS_OK;
}

/* What follows the checksum, such as a station's name and time, is ignored. */
static bss_status append_sentence(assembly* message, const char* line, bss_error* error)
{
    enum { TALKER, TOTAL, NUMBER, SEQUENCE, CHANNEL, PAYLOAD, FILL, FIELDS };
    const char* field[FIELDS] = {line};
    int count = 1;
    while (count < FIELDS && (field[count] = strchr(field[count - 1], ','))) {
        field[count++]++;
    }
    const char* const fill = field[FILL];
    if (count < FIELDS || line[0] != '!' || field[TOTAL] != line + strlen("!AIVDM,") ||
        strncmp(line + strlen("!AI"), "VD", 2) != 0 || *fill < '0' || *fill > '5' ||
        fill[1] != '*') {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "not an AIS sentence, such as !AIVDM,1,1,,A,...,0*5C");
    }
    char sum[3];
    snprintf(sum, sizeof sum, "%02X", checksum(line + 1, fill + 1) & 0xFF);
    if (strncasecmp(sum, fill + 2, 2) != 0) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "an NMEA sentence's checksum should be %s", sum);
    }
    message->total = message->sentences ? message->total : *field[TOTAL] - '0';
    if (*field[NUMBER] - '0' != ++message->sentences || *field[TOTAL] - '0' != message->total ||
        message->sentences > message->total) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "expected the sentences of one message, in order");
    }
    return append_characters(message, field[PAYLOAD], *fill - '0', error);
}

/* A line may begin with tag blocks, each between two backslashes. */
static const char* after_tag_blocks(const char* line)
{
    for (const char* end; *line == '\\' && (end = strchr(line + 1, '\\'));) {
        line = end + 1;
    }
    return line;
}

bss_status bss_ais_from_nmea(const char* text, size_t length, bss_ais_payload* payload,
                             bss_error* error)
{
    assembly message = {0};
    for (size_t at = 0; at < length; at++) {
        if (isspace((unsigned char)text[at])) {
            continue;
        }
        char line[LONGEST_LINE + 1] = {0};
        for (size_t i = 0; at < length && text[at] != '\n' && text[at] != '\r'; at++, i++) {
            if (i < LONGEST_LINE) {
                line[i] = text[at];
            }
        }
        const char* sentence = after_tag_blocks(line);
        if (*sentence || sentence == line) {
            BSS_TRY(append_sentence(&message, sentence, error));
        }
    }
    if (message.sentences < message.total) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "only %d of a message's %d sentences are here",
                        message.sentences, message.total);
    }
    return bss_ais_from_bytes(message.payload.bytes, (message.bits + 7) / 8, payload, error);
}
