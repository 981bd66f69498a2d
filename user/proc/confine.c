#include "proc/confine.h"

#include <errno.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch_machine.h"
#include "base/alloc.h"
#include "proc/capabilities.h"

#define NOBODY 65534

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(number) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), RETURN(SECCOMP_RET_ALLOW)

static void close_all_but(int first, int second)
{
    int last = first > second ? first : second;
    for (int fd = 0; fd < last; fd++)
        if (fd != first && fd != second && fd != STDERR_FILENO)
            close(fd);
    closefrom(last + 1);
}

/* A container's root may lack the right to change its user. The filter holds it all the same. */
static bool become_nobody(struct error *err)
{
    if (geteuid() != 0 || !has_capability(CAP_SETUID) || !has_capability(CAP_SETGID))
        return true;
    return (setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0) ||
           fail_errno(err, "cannot become the user nobody");
}

static bool filter_system_calls(struct error *err)
{
    struct sock_filter steps[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARCH_ELF_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE,
                 1, 0),
        RETURN(SECCOMP_RET_KILL_PROCESS),
        LOAD(nr),
        ALLOW(SYS_accept4),
        ALLOW(SYS_ppoll),
        ALLOW(SYS_recvfrom),
        ALLOW(SYS_sendto),
        ALLOW(SYS_write),
        ALLOW(SYS_writev),
        ALLOW(SYS_close),
        ALLOW(SYS_clock_gettime),
        ALLOW(SYS_restart_syscall),
        ALLOW(SYS_exit_group),
        ALLOW(SYS_sigaltstack), /* AddressSanitizer calls it before _exit() */
        /* For malloc. */
        ALLOW(SYS_brk),
        ALLOW(SYS_mmap),
        ALLOW(SYS_munmap),
        ALLOW(SYS_mremap),
        ALLOW(SYS_madvise),
        RETURN(SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog program = {ARRAY_SIZE(steps), steps};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0 ||
           fail_errno(err, "cannot set a seccomp filter");
}

bool confine_to_sockets(int first, int second, struct error *err)
{
    close_all_but(first, second);
    if (!become_nobody(err))
        return false;
    keep_capabilities(0);
    return filter_system_calls(err);
}
