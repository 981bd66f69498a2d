/*
 * Cpu mode. Each poll samples the threads that are on a CPU, and either hold a GVL or work without
 * it. Ten times a second, the time on each thread's own clock is shared out among its samples.
 * Tasks that are new, have ended or serve M:N threads share what the process's clock has beyond
 * that.
 */
#pragma once

#include "poll/process.h"

/* The threads must have been updated, and the process's clock read. */
void cpu_poll(struct polled_process *process, const struct ruby *ruby);

/* Sends the samples that are held. With `is_last`, also the time for which there are none. */
void cpu_end_window(struct polled_process *process, bool is_last);

/* Does that for a program that has ended. */
void cpu_end_program(struct polled_process *process);
