/* SPDX-License-Identifier: GPL-3.0-or-later */
/* As much of libhackrf as SoapyHackRF calls to receive, with one radio. */
#include "usb_radio.h"

#include <libhackrf/hackrf.h>

/* NOLINTBEGIN(misc-unused-parameters): the library has chosen them. */
static const char KIND[] = "hackrf", SERIAL[] = "1";
enum { TRANSFER_BYTES = 262144 };

int hackrf_init(void)
{
    return HACKRF_SUCCESS;
}

int hackrf_exit(void)
{
    return HACKRF_SUCCESS;
}

hackrf_device_list_t* hackrf_device_list(void)
{
    static hackrf_device_list_t list;
    list.devicecount = usb_list(KIND, 0, NULL);
    return &list;
}

void hackrf_device_list_free(hackrf_device_list_t* list) {}

int hackrf_open_by_serial(const char* const desired_serial_number, hackrf_device** device)
{
    *device = (hackrf_device*)usb_open(KIND, SERIAL);
    return *device ? HACKRF_SUCCESS : HACKRF_ERROR_NOT_FOUND;
}

int hackrf_device_list_open(hackrf_device_list_t* list, int idx, hackrf_device** device)
{
    return hackrf_open_by_serial(SERIAL, device);
}

int hackrf_close(hackrf_device* device)
{
    return usb_close((usb_radio*)device);
}

int hackrf_board_id_read(hackrf_device* device, uint8_t* value)
{
    *value = 0;
    return HACKRF_SUCCESS;
}

const char* hackrf_board_id_name(enum hackrf_board_id board_id)
{
    return "Stand-in";
}

int hackrf_version_string_read(hackrf_device* device, char* version, uint8_t length)
{
    version[0] = '\0';
    return HACKRF_SUCCESS;
}

int hackrf_board_partid_serialno_read(hackrf_device* device,
                                      read_partid_serialno_t* read_partid_serialno)
{
    *read_partid_serialno = (read_partid_serialno_t){.serial_no = {0, 0, 0, 1}};
    return HACKRF_SUCCESS;
}

int hackrf_set_sample_rate(hackrf_device* device, const double freq_hz)
{
    ((usb_radio*)device)->rate = (uint32_t)freq_hz;
    return usb_set(device, "rate", freq_hz);
}

int hackrf_set_freq(hackrf_device* device, const uint64_t freq_hz)
{
    return usb_set(device, "frequency", (double)freq_hz);
}

int hackrf_set_lna_gain(hackrf_device* device, uint32_t value)
{
    return usb_set(device, "lna", value);
}

int hackrf_set_vga_gain(hackrf_device* device, uint32_t value)
{
    return usb_set(device, "vga", value);
}

int hackrf_set_amp_enable(hackrf_device* device, const uint8_t value)
{
    return usb_set(device, "amp", value);
}

int hackrf_set_baseband_filter_bandwidth(hackrf_device* device, const uint32_t bandwidth_hz)
{
    return usb_set(device, "bandwidth", bandwidth_hz);
}

uint32_t hackrf_compute_baseband_filter_bw_round_down_lt(const uint32_t bandwidth_hz)
{
    return bandwidth_hz;
}

static void deliver(void* handle, unsigned char* buffer)
{
    const usb_radio* radio = handle;
    hackrf_transfer transfer = {handle,         buffer,         TRANSFER_BYTES,
                                TRANSFER_BYTES, radio->context, NULL};
    ((hackrf_sample_block_cb_fn)radio->callback)(&transfer);
}

int hackrf_start_rx(hackrf_device* device, hackrf_sample_block_cb_fn callback, void* rx_ctx)
{
    usb_radio* radio = (usb_radio*)device;
    radio->sample_bytes = 2;
    radio->buffer_bytes = TRANSFER_BYTES;
    radio->deliver = deliver;
    radio->callback = (void (*)(void))callback;
    radio->context = rx_ctx;
    return usb_start_thread(radio);
}

int hackrf_stop_rx(hackrf_device* device)
{
    return usb_stop_thread((usb_radio*)device);
}

int hackrf_is_streaming(hackrf_device* device)
{
    return ((usb_radio*)device)->streaming ? HACKRF_TRUE : HACKRF_ERROR_STREAMING_STOPPED;
}

USB_UNSUPPORTED(hackrf_compute_baseband_filter_bw)
USB_UNSUPPORTED(hackrf_error_name)
USB_UNSUPPORTED(hackrf_set_antenna_enable)
USB_UNSUPPORTED(hackrf_set_txvga_gain)
USB_UNSUPPORTED(hackrf_si5351c_read)
USB_UNSUPPORTED(hackrf_start_tx)
USB_UNSUPPORTED(hackrf_stop_tx)
/* NOLINTEND(misc-unused-parameters) */
