/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/piece.h"

#include "base/fields.h"

#include <math.h>

void bss_announce_piece(const bss_piece_outlet* outlet, const bss_piece* piece)
{
    const double rate = outlet->rate;
    bss_fields fields;
    fields.count = 0;
    bss_add_integer(&fields, "id", (int64_t)piece->id);
    bss_add_flag(&fields, "first", piece->time.first == piece->start);
    bss_add_flag(&fields, "last", piece->last);
    bss_add_integer(&fields, "start", outlet->origin + piece->start);
    bss_add_integer(&fields, "end",
                    outlet->origin +
                        (piece->time.end < outlet->end ? piece->time.end : outlet->end));
    bss_add_number(&fields, "offset", piece->offset * rate);
    bss_add_number(&fields, "rate", rate / (double)piece->decimation);
    bss_add_integer(&fields, "transmitter", (int64_t)piece->transmitter);
    bss_add_number(&fields, "bandwidth", piece->bandwidth * rate);
    bss_add_number(&fields, "power_db", 10 * log10(piece->power));
    bss_add_number(&fields, "sinr_db", piece->sinr_db);
    if (!isnan(piece->doppler)) {
        bss_add_number(&fields, "doppler", piece->doppler * rate);
    }
    bss_add_matrix(&fields, "signature", piece->signature.at, outlet->antennas, 1);
    bss_add_samples(&fields, "samples", piece->samples, bss_piece_length(piece));
    if (piece->keying.modulation) {
        const double own_rate = rate / (double)piece->decimation;
        bss_add_text(&fields, "modulation", piece->keying.modulation);
        bss_add_number(&fields, "symbol_rate", piece->keying.symbol_rate * own_rate);
        bss_add_number(&fields, "carrier", piece->offset * rate + piece->keying.offset * own_rate);
    }
    bss_announce(&outlet->listener, "transmission", (uint64_t)(outlet->origin + piece->time.first),
                 BSS_WHOLE_STREAM, &fields);
}
