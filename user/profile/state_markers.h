/* The frames that stand for threads' states in graphs, and in formats that have no states. */
#pragma once

#include "profile/profile.h"

static inline const char *state_marker(enum thread_state state)
{
    static const char *const markers[STATE_COUNT] = {
        [STATE_RUNNING] = "[running]",       [STATE_NOGVL] = "[without the GVL]",
        [STATE_GC_MARK] = "[GC mark]",       [STATE_GC_SWEEP] = "[GC sweep]",
        [STATE_GC_COMPACT] = "[GC compact]", [STATE_GVL_WAIT] = "[GVL wait]",
        [STATE_IO] = "[I/O wait]",           [STATE_SLEEP] = "[sleep]",
        [STATE_LOCK] = "[lock wait]",        [STATE_CPU_WAIT] = "[CPU wait]",
        [STATE_STOPPED] = "[stopped]",
    };
    return markers[state];
}
