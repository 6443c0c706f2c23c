/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "usb_radio.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PATH_BYTES = 4096, FLOOD_BUFFERS = 100, POLL_MICROSECONDS = 2000 };

static const char* file_of(const char* serial, const char* suffix, char path[PATH_BYTES])
{
    const char* folder = getenv("BSS_USB_DIR");
    snprintf(path, PATH_BYTES, "%s/%s.%s", folder ? folder : ".", serial, suffix);
    return path;
}

int usb_list(const char* kind, int index, char serial[USB_NAME_BYTES])
{
    char path[PATH_BYTES];
    glob_t found;
    const int count = glob(file_of("*", kind, path), 0, NULL, &found) ? 0 : (int)found.gl_pathc;
    if (serial && index < count) {
        const char* name = strrchr(found.gl_pathv[index], '/') + 1;
        snprintf(serial, USB_NAME_BYTES, "%.*s", (int)strcspn(name, "."), name);
    }
    globfree(&found);
    return count;
}

usb_radio* usb_open(const char* kind, const char* serial)
{
    char path[PATH_BYTES];
    FILE* file = fopen(file_of(serial, kind, path), "rb");
    if (!file) {
        return NULL;
    }
    fseek(file, 0, SEEK_END);
    const size_t size = (size_t)ftell(file);
    fseek(file, 0, SEEK_SET);
    usb_radio* radio = calloc(1, sizeof *radio + size);
    if (radio) {
        snprintf(radio->serial, sizeof radio->serial, "%s", serial);
        radio->kind = kind;
        radio->air = (unsigned char*)(radio + 1);
        radio->air_bytes = fread(radio->air, 1, size, file);
    }
    fclose(file);
    return radio;
}

int usb_close(usb_radio* radio)
{
    usb_stop_thread(radio);
    free(radio);
    return 0;
}

int usb_set(void* radio, const char* name, double value)
{
    char path[PATH_BYTES];
    FILE* file = fopen(file_of(((usb_radio*)radio)->serial, "log", path), "a");
    if (file) {
        fprintf(file, "%s %.12g\n", name, value);
        fclose(file);
    }
    return 0;
}

static uint64_t bytes_so_far(const usb_radio* radio)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t samples = (uint64_t)now.tv_sec * radio->rate +
                             (uint64_t)now.tv_nsec * radio->rate / UINT64_C(1000000000);
    return samples * radio->sample_bytes;
}

static void listen(const usb_radio* radio, uint64_t position, unsigned char* buffer)
{
    for (size_t done = 0, count; done < radio->buffer_bytes; done += count) {
        const size_t start = (position + done) % radio->air_bytes;
        const size_t left = radio->air_bytes - start, room = radio->buffer_bytes - done;
        count = left < room ? left : room;
        memcpy(buffer + done, radio->air + start, count);
    }
}

void* usb_stream(void* handle)
{
    usb_radio* radio = handle;
    char path[PATH_BYTES];
    uint64_t position = bytes_so_far(radio);
    unsigned char* buffer = malloc(radio->buffer_bytes);
    while (buffer && !radio->cancelled &&
           access(file_of(radio->serial, radio->kind, path), F_OK) == 0) {
        if (unlink(file_of(radio->serial, "flood", path)) == 0) {
            position -= FLOOD_BUFFERS * radio->buffer_bytes;
        }
        for (; position + radio->buffer_bytes <= bytes_so_far(radio);
             position += radio->buffer_bytes) {
            listen(radio, position, buffer);
            radio->deliver(radio, buffer);
        }
        usleep(POLL_MICROSECONDS);
    }
    free(buffer);
    radio->streaming = false;
    return NULL;
}

int usb_start_thread(usb_radio* radio)
{
    radio->cancelled = false;
    radio->streaming = radio->has_thread = true;
    return pthread_create(&radio->thread, NULL, usb_stream, radio);
}

int usb_stop_thread(usb_radio* radio)
{
    radio->cancelled = true;
    if (radio->has_thread) {
        pthread_join(radio->thread, NULL);
    }
    radio->has_thread = false;
    return 0;
}
