#include "stopped_ruby.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

void stopped_ruby_start(struct stopped_ruby *ruby, const char *program)
{
    const char *path = getenv("FUZZ_RUBY") ?: "ruby";
    ruby->pid = fork();
    if (ruby->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execlp(path, path, "--disable-gems", "-e", program, NULL);
        _exit(1);
    }
    waitpid(ruby->pid, NULL, WUNTRACED);
    struct error err = {0};
    cr_assert(proc_memory_open(&ruby->live, ruby->pid, &err) &&
                  ruby_find_image(&ruby->binaries, ruby->pid, &ruby->image, &err) &&
                  ruby->image.binary &&
                  ruby_attach(&ruby->vm, &ruby->image, &ruby->live.memory, &err) == ATTACH_DONE,
              "%s", err.message);
}

void stopped_ruby_end(struct stopped_ruby *ruby)
{
    if (ruby->pid > 0) {
        kill(ruby->pid, SIGKILL);
        waitpid(ruby->pid, NULL, 0);
    }
    proc_memory_close(&ruby->live);
    ruby_binaries_deinit(&ruby->binaries);
}
