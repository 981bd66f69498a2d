/* The kernel's settings. */
#pragma once

/* The number in /proc/sys/kernel/NAME, or `otherwise` if this kernel has no such setting. */
long kernel_setting(const char *name, long otherwise);
