#include "session/signals.h"

/* The handler runs only while we sleep, so nothing reads these as it writes them. */
static volatile struct caught_signal pending[NSIG];

static void on_signal(int number, siginfo_t *info, __attribute__((unused)) void *context)
{
    pending[number].from_kernel = info->si_code == SI_KERNEL;
    pending[number].sender = info->si_code == SI_USER ? info->si_pid : 0;
    pending[number].number = number;
}

static bool ends_by_default(int number)
{
    switch (number) {
    case SIGCHLD:
    case SIGCONT:
    case SIGSTOP:
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
    case SIGURG:
    case SIGWINCH:
        return false;
    default:
        return true;
    }
}

/*
 * One that is ignored, as under nohup, or handled, as by a sanitizer, stays so. A shell ignores
 * SIGINT in its background jobs, and yet scripts end a recording with it.
 */
static bool should_catch(int number)
{
    struct sigaction before;
    return number == SIGCHLD || number == SIGINT || number == SIGTERM ||
           (ends_by_default(number) && sigaction(number, NULL, &before) == 0 &&
            before.sa_handler == SIG_DFL);
}

/* A fault of rbpf's own still ends it: the kernel lets no such signal be blocked. */
void signals_catch(sigset_t *sleeping_mask)
{
    /* A write that would raise these fails instead, and its error is reported. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_NOCLDSTOP};
    sigset_t caught;
    sigemptyset(&caught);
    sigprocmask(SIG_BLOCK, NULL, sleeping_mask);
    for (int number = 1; number < NSIG; number++) {
        if (!should_catch(number) || sigaction(number, &action, NULL) != 0)
            continue;
        sigaddset(&caught, number);
        sigdelset(sleeping_mask, number);
    }
    sigprocmask(SIG_BLOCK, &caught, NULL);
}

bool signals_take(struct caught_signal *caught)
{
    for (int number = 1; number < NSIG; number++) {
        if (!pending[number].number)
            continue;
        *caught = pending[number];
        pending[number].number = 0;
        return true;
    }
    return false;
}

bool signal_asks_to_end(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP;
}

void signals_ignore(void)
{
    for (int number = 1; number < NSIG; number++)
        if (ends_by_default(number))
            signal(number, SIG_IGN);
}
