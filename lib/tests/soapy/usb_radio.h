/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the stand-ins for librtlsdr, libhackrf and libairspy share: radios that are files.
 *
 * In the folder that BSS_USB_DIR names:
 *   SERIAL.KIND   is a radio that is plugged in, and holds what it hears in its own sample format.
 *                 All radios play round and round on one clock, whether they are read or not.
 *   SERIAL.log    gets a line for each setting.
 *   SERIAL.flood  makes that radio hand over more buffers at once than a driver can queue. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { USB_NAME_BYTES = 256 };

typedef struct {
    char serial[USB_NAME_BYTES];
    const char* kind;
    unsigned char* air;
    size_t air_bytes;
    uint32_t rate, frequency;
    int ppm;

    size_t sample_bytes, buffer_bytes;
    void (*deliver)(void* radio, unsigned char* buffer);
    void (*callback)(void);
    void* context;
    atomic_bool streaming, cancelled;
    bool has_thread;
    pthread_t thread;
} usb_radio;

/* Returns how many radios of this kind there are, and the serial number of one. */
int usb_list(const char* kind, int index, char serial[USB_NAME_BYTES]);

/* NULL if it is not plugged in. */
usb_radio* usb_open(const char* kind, const char* serial);
int usb_close(usb_radio* radio);

/* Logs a setting. Like the others here, it returns 0, which is every library's success. */
int usb_set(void* radio, const char* name, double value);

/* Delivers buffers until it is cancelled or unplugged. */
void* usb_stream(void* radio);
int usb_start_thread(usb_radio* radio);
int usb_stop_thread(usb_radio* radio);

/* A function that a driver needs in order to load. It fails if it is called. */
#define USB_UNSUPPORTED(name)                                                                      \
    int unsupported_##name(void) __asm__(#name);                                                   \
    int unsupported_##name(void)                                                                   \
    {                                                                                              \
        return -1;                                                                                 \
    }
