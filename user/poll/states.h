/*
 * Wall mode. Each poll does what the timers and the scheduler's hooks would have: it samples the
 * tasks that are on a CPU, and notes the state of each task and whether that has changed.
 */
#pragma once

#include "poll/process.h"

/* The threads must have been updated, and the process's clock read. */
void states_poll(struct polled_process *process, const struct ruby *ruby);
