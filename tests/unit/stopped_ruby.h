/* A real Ruby that has stopped itself, and is attached to. FUZZ_RUBY chooses which. */
#pragma once

#include "proc/proc.h"
#include "ruby/attach.h"

struct stopped_ruby {
    pid_t pid;
    struct proc_memory live;
    struct ruby_binaries binaries;
    struct ruby_image image;
    struct ruby_vm vm;
};

/* Begin it with zeroes. The program ends with `Process.kill(:STOP, $$)`. */
void stopped_ruby_start(struct stopped_ruby *ruby, const char *program);
void stopped_ruby_end(struct stopped_ruby *ruby);
