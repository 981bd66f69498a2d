#include <criterion/criterion.h>

#include "stopped_ruby.h"

static struct stopped_ruby ruby;

static void start_ruby(void)
{
    stopped_ruby_start(&ruby, "Process.kill(:STOP, $$)");
}

static void end_ruby(void)
{
    stopped_ruby_end(&ruby);
}

static bool read_until_death(void *context, uint64_t address, void *into, size_t size)
{
    long *reads_left = context;
    return --*reads_left >= 0 && memory_read(&ruby.live.memory, address, into, size);
}

Test(ruby_attach, a_death_at_any_read_is_no_failed_check, .init = start_ruby, .fini = end_ruby)
{
    for (long reads = 0;; reads++) {
        long reads_left = reads;
        const struct memory memory = {.read = read_until_death, .context = &reads_left};
        struct ruby_vm vm;
        struct error err = {0};
        enum attach_outcome outcome = ruby_attach(&vm, &ruby.image, &memory, &err);
        if (reads_left >= 0) {
            cr_assert_eq(outcome, ATTACH_DONE);
            return;
        }
        cr_assert(outcome == ATTACH_TOO_EARLY || outcome == ATTACH_TOO_LATE, "after %ld reads",
                  reads);
    }
}
