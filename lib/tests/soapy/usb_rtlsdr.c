/* SPDX-License-Identifier: GPL-3.0-or-later */
/* As much of librtlsdr as SoapyRTLSDR calls. */
#include "usb_radio.h"

#include <errno.h>
#include <rtl-sdr.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(misc-unused-parameters): the library has chosen them. */
static const char KIND[] = "rtlsdr";
enum { START_MICROSECONDS = 5000 };

uint32_t rtlsdr_get_device_count(void)
{
    return (uint32_t)usb_list(KIND, 0, NULL);
}

const char* rtlsdr_get_device_name(uint32_t index)
{
    return "Stand-in";
}

int rtlsdr_get_device_usb_strings(uint32_t index, char* manufact, char* product, char* serial)
{
    manufact[0] = product[0] = '\0';
    return (int)index < usb_list(KIND, (int)index, serial) ? 0 : -1;
}

int rtlsdr_get_index_by_serial(const char* serial)
{
    char other[USB_NAME_BYTES];
    for (int index = 0; index < usb_list(KIND, index, other); index++) {
        if (strcmp(serial, other) == 0) {
            return index;
        }
    }
    return -1;
}

int rtlsdr_open(rtlsdr_dev_t** dev, uint32_t index)
{
    char serial[USB_NAME_BYTES] = "";
    usb_list(KIND, (int)index, serial);
    *dev = (rtlsdr_dev_t*)usb_open(KIND, serial);
    return *dev ? 0 : -1;
}

int rtlsdr_close(rtlsdr_dev_t* dev)
{
    return usb_close((usb_radio*)dev);
}

enum rtlsdr_tuner rtlsdr_get_tuner_type(rtlsdr_dev_t* dev)
{
    return RTLSDR_TUNER_R820T;
}

int rtlsdr_get_tuner_gains(rtlsdr_dev_t* dev, int* gains)
{
    const int tenths_of_db[] = {0, 496};
    if (gains) {
        memcpy(gains, tenths_of_db, sizeof tenths_of_db);
    }
    return 2;
}

int rtlsdr_get_tuner_gain(rtlsdr_dev_t* dev)
{
    return 0;
}

int rtlsdr_set_tuner_gain(rtlsdr_dev_t* dev, int gain)
{
    return usb_set(dev, "gain", gain / 10.0);
}

int rtlsdr_set_tuner_gain_mode(rtlsdr_dev_t* dev, int manual)
{
    return usb_set(dev, "agc", !manual);
}

int rtlsdr_set_bias_tee(rtlsdr_dev_t* dev, int on)
{
    return usb_set(dev, "bias_tee", on);
}

int rtlsdr_set_sample_rate(rtlsdr_dev_t* dev, uint32_t rate)
{
    if (rate <= 225000 || rate > 3200000 || (rate > 300000 && rate <= 900000)) {
        return -EINVAL;
    }
    ((usb_radio*)dev)->rate = rate;
    return usb_set(dev, "rate", rate);
}

uint32_t rtlsdr_get_sample_rate(rtlsdr_dev_t* dev)
{
    return ((usb_radio*)dev)->rate;
}

int rtlsdr_set_center_freq(rtlsdr_dev_t* dev, uint32_t freq)
{
    ((usb_radio*)dev)->frequency = freq;
    return usb_set(dev, "frequency", freq);
}

uint32_t rtlsdr_get_center_freq(rtlsdr_dev_t* dev)
{
    return ((usb_radio*)dev)->frequency;
}

int rtlsdr_set_freq_correction(rtlsdr_dev_t* dev, int ppm)
{
    ((usb_radio*)dev)->ppm = ppm;
    return usb_set(dev, "ppm", ppm);
}

int rtlsdr_get_freq_correction(rtlsdr_dev_t* dev)
{
    return ((usb_radio*)dev)->ppm;
}

int rtlsdr_reset_buffer(rtlsdr_dev_t* dev)
{
    return 0;
}

static void deliver(void* handle, unsigned char* buffer)
{
    const usb_radio* radio = handle;
    ((rtlsdr_read_async_cb_t)radio->callback)(buffer, (uint32_t)radio->buffer_bytes,
                                              radio->context);
}

int rtlsdr_read_async(rtlsdr_dev_t* dev, rtlsdr_read_async_cb_t cb, void* ctx, uint32_t buf_num,
                      uint32_t buf_len)
{
    usb_radio* radio = (usb_radio*)dev;
    radio->sample_bytes = 2;
    radio->buffer_bytes = buf_len;
    radio->deliver = deliver;
    radio->callback = (void (*)(void))cb;
    radio->context = ctx;
    /* As in the real library, a cancellation that comes before this point is lost. */
    usleep(START_MICROSECONDS);
    radio->cancelled = false;
    usb_stream(radio);
    return 0;
}

int rtlsdr_cancel_async(rtlsdr_dev_t* dev)
{
    return usb_stop_thread((usb_radio*)dev);
}

USB_UNSUPPORTED(rtlsdr_set_agc_mode)
USB_UNSUPPORTED(rtlsdr_set_direct_sampling)
USB_UNSUPPORTED(rtlsdr_set_offset_tuning)
USB_UNSUPPORTED(rtlsdr_set_testmode)
USB_UNSUPPORTED(rtlsdr_set_tuner_bandwidth)
USB_UNSUPPORTED(rtlsdr_set_tuner_if_gain)
/* NOLINTEND(misc-unused-parameters) */
