/* SPDX-License-Identifier: GPL-3.0-or-later */
/* As much of libairspy as SoapyAirspy calls, with one Airspy R2. */
#include "usb_radio.h"

#include <libairspy/airspy.h>

/* NOLINTBEGIN(misc-unused-parameters): the library has chosen them. */
static const char KIND[] = "airspy", SERIAL[] = "1";
enum { TRANSFER_SAMPLES = 65536, SAMPLE_BYTES = 8 };

void airspy_lib_version(airspy_lib_version_t* lib_version)
{
    *lib_version = (airspy_lib_version_t){1, 0, 0};
}

int airspy_list_devices(uint64_t* serials, int count)
{
    if (serials && count > 0) {
        serials[0] = 1;
    }
    return usb_list(KIND, 0, NULL);
}

int airspy_open_sn(struct airspy_device** device, uint64_t serial_number)
{
    *device = (struct airspy_device*)usb_open(KIND, SERIAL);
    return *device ? AIRSPY_SUCCESS : AIRSPY_ERROR_NOT_FOUND;
}

int airspy_close(struct airspy_device* device)
{
    return usb_close((usb_radio*)device);
}

int airspy_get_samplerates(struct airspy_device* device, uint32_t* buffer, const uint32_t len)
{
    if (len == 0) {
        buffer[0] = 2;
    } else {
        buffer[0] = 10000000;
        buffer[1] = 2500000;
    }
    return AIRSPY_SUCCESS;
}

int airspy_set_samplerate(struct airspy_device* device, uint32_t samplerate)
{
    ((usb_radio*)device)->rate = samplerate;
    return usb_set(device, "rate", samplerate);
}

int airspy_set_sample_type(struct airspy_device* device, enum airspy_sample_type sample_type)
{
    return usb_set(device, "type", sample_type);
}

int airspy_set_freq(struct airspy_device* device, const uint32_t freq_hz)
{
    return usb_set(device, "frequency", freq_hz);
}

int airspy_set_lna_gain(struct airspy_device* device, uint8_t value)
{
    return usb_set(device, "lna", value);
}

int airspy_set_mixer_gain(struct airspy_device* device, uint8_t value)
{
    return usb_set(device, "mixer", value);
}

int airspy_set_vga_gain(struct airspy_device* device, uint8_t value)
{
    return usb_set(device, "vga", value);
}

int airspy_set_lna_agc(struct airspy_device* device, uint8_t value)
{
    return usb_set(device, "agc", value);
}

int airspy_set_mixer_agc(struct airspy_device* device, uint8_t value)
{
    return usb_set(device, "mixer_agc", value);
}

static void deliver(void* handle, unsigned char* buffer)
{
    const usb_radio* radio = handle;
    airspy_transfer transfer = {handle, radio->context,          buffer, TRANSFER_SAMPLES,
                                0,      AIRSPY_SAMPLE_FLOAT32_IQ};
    ((airspy_sample_block_cb_fn)radio->callback)(&transfer);
}

int airspy_start_rx(struct airspy_device* device, airspy_sample_block_cb_fn callback, void* rx_ctx)
{
    usb_radio* radio = (usb_radio*)device;
    radio->sample_bytes = SAMPLE_BYTES;
    radio->buffer_bytes = (size_t)TRANSFER_SAMPLES * SAMPLE_BYTES;
    radio->deliver = deliver;
    radio->callback = (void (*)(void))callback;
    radio->context = rx_ctx;
    return usb_start_thread(radio);
}

int airspy_stop_rx(struct airspy_device* device)
{
    return usb_stop_thread((usb_radio*)device);
}

int airspy_is_streaming(struct airspy_device* device)
{
    return ((usb_radio*)device)->streaming;
}

USB_UNSUPPORTED(airspy_open)
USB_UNSUPPORTED(airspy_set_packing)
USB_UNSUPPORTED(airspy_set_rf_bias)
/* NOLINTEND(misc-unused-parameters) */
