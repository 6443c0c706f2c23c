#include "stream/command.h"

#include "base/status.h"

#include <math.h>

static bss_status check_band(const bss_command* command, double rate, bss_error* error)
{
    const double whole = rate > 0 ? rate : 1;
    const double half_width = command->bandwidth / 2;
    if (half_width >= 0 && fabs(command->offset) + half_width <= whole / 2) {
        return BSS_OK;
    }
    return bss_fail(error, BSS_BAD_ARGUMENT,
                    "a band %g wide about %g does not lie within the input, which spans +-%g %s",
                    command->bandwidth, command->offset, whole / 2,
                    rate > 0 ? "Hz" : "cycles a sample (give the rate to use hertz)");
}

static bss_status check_signature(const bss_command* command, size_t channels, bss_error* error)
{
    if (command->signature_size != channels) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "a signature needs a gain for each of the %zu channels, not %zu", channels,
                        command->signature_size);
    }
    double power = 0;
    for (size_t i = 0; i < 2 * channels; i++) {
        power += command->signature[i] * command->signature[i];
    }
    return power > 0 && isfinite(power)
               ? BSS_OK
               : bss_fail(error, BSS_BAD_ARGUMENT, "a signature must be finite, and not all zeros");
}

static bss_status check_pin(const bss_stage* stage, size_t channels, const bss_command* command,
                            bss_error* error)
{
    BSS_TRY(bss_check_range(error, "the pinned output", (double)(ptrdiff_t)command->output, 0,
                            (double)stage->capacity - 1));
    BSS_TRY(check_band(command, stage->rate, error));
    return command->signature_size ? check_signature(command, channels, error) : BSS_OK;
}

bss_status bss_stage_control(const bss_stage* stage, size_t channels, const bss_command* command,
                             bss_error* error)
{
    static const char* const deeds[] = {"be frozen", "be resumed", "be reset", "keep to a band",
                                        "pin an output in this way"};
    BSS_TRY(bss_check_range(error, "the command's kind", command->kind, BSS_FREEZE, BSS_PIN));
    bss_command scaled = *command;
    if (command->kind == BSS_SET_BAND) {
        BSS_TRY(check_band(&scaled, stage->rate, error));
    } else if (command->kind == BSS_PIN) {
        scaled.offset = command->has_offset ? command->offset : 0;
        BSS_TRY(check_pin(stage, channels, &scaled, error));
    }
    if (stage->rate > 0) {
        scaled.offset /= stage->rate;
        scaled.bandwidth /= stage->rate;
    }
    return stage->control && stage->control(stage->state, &scaled)
               ? BSS_OK
               : bss_fail(error, BSS_BAD_ARGUMENT, "this method cannot %s", deeds[command->kind]);
}
