/* Checks the operator's commands before a stage sees them. */
#pragma once

#include "stream/stage.h"

/* Refuses a command that makes no sense for the stage; else passes it on, in cycles a sample. */
bss_status bss_stage_control(const bss_stage* stage, size_t channels, const bss_command* command,
                             bss_error* error);
