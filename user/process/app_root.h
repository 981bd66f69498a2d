/* The folder of the application that a process runs, to which reports make its paths relative. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * The nearest folder with a Gemfile, from the working directory up; else, with `or_working`, that
 * directory. It is as the process names it, with a slash at the end, and to free(). NULL if there
 * is none but "/".
 */
char *app_root_of(pid_t pid, bool or_working);

/* Whether such a folder has a Gemfile, or is merely where the process was started. */
bool app_root_has_gemfile(pid_t pid, const char *root);
