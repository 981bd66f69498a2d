#include "gate/filler.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/priority.h"

/* Sweeping this much slows a neighbour as much as a second Ruby does. */
#define SWEPT_BYTES (4 << 20)
#define CACHE_LINE 64

static _Noreturn void fill(pid_t parent)
{
    static volatile char swept[SWEPT_BYTES];
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    setsid();
    raise(SIGSTOP);
    for (size_t at = 0;; at = (at + CACHE_LINE) % SWEPT_BYTES)
        swept[at]++;
}

bool filler_start(struct filler *filler, size_t cpu, struct error *err)
{
    pid_t parent = getpid();
    *filler = (struct filler){.pid = fork()};
    if (filler->pid == 0)
        fill(parent);
    if (filler->pid < 0)
        return fail_errno(err, "cannot start a process");
    waitpid(filler->pid, NULL, WUNTRACED);
    return keep_on_cpu(filler->pid, cpu, err);
}

void filler_switch(struct filler *filler, bool on)
{
    if (on != filler->is_on)
        kill(filler->pid, on ? SIGCONT : SIGSTOP);
    filler->is_on = on;
}

void filler_end(struct filler *filler)
{
    if (filler->pid > 0 && kill(filler->pid, SIGKILL) == 0)
        waitpid(filler->pid, NULL, 0);
    filler->pid = 0;
}
