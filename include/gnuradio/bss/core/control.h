/* Commands to a running stream. */
#pragma once

#include <gnuradio/bss/core/stream.h>

BSS_BEGIN_API

typedef enum {
    BSS_FREEZE,   /* stop learning: the weights in force go on being applied */
    BSS_RESUME,   /* learn again, from those weights */
    BSS_RESET,    /* forget the sources and acquire afresh; unfreezes, but keeps band and pins */
    BSS_SET_BAND, /* use only `bandwidth` about `offset`; a bandwidth of 0 is the whole input */
    BSS_PIN       /* keep `output` for the signal that fits all that is given; nothing unpins it */
} bss_command_kind;

/* Frequencies are in hertz if the stream was told its rate, else in cycles a sample. */
typedef struct {
    bss_command_kind kind;
    size_t output;
    bool has_offset;                        /* for a pin */
    double offset;                          /* from the input's centre */
    double bandwidth;                       /* 0 if not given */
    size_t signature_size;                  /* 0 if not given, else the number of channels */
    double signature[2 * BSS_MAX_CHANNELS]; /* the signal's gain at each channel: re, im */
} bss_command;

/* Holds from the next window on, or from the start if no samples have been given yet. A command
 * that is out of range, or that the method cannot follow, is refused and changes nothing. */
bss_status bss_stream_control(bss_stream* stream, const bss_command* command, bss_error* error);

BSS_END_API
