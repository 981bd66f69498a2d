/* What user/proc/ and the search for Ruby say when rbpf has no descriptor to spare. */
#include "proc/tasks.h"
#include "ruby/binary.h"
#include "session/sampling.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

static struct rlimit original;

static void leave_descriptors(unsigned count)
{
    if (!original.rlim_cur)
        cr_assert_eq(getrlimit(RLIMIT_NOFILE, &original), 0);
    struct rlimit limit = {0, original.rlim_max};
    for (; count || fcntl((int)limit.rlim_cur, F_GETFD) >= 0; limit.rlim_cur++)
        count -= fcntl((int)limit.rlim_cur, F_GETFD) < 0;
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

static void restore_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &original);
}

Test(proc, a_process_that_cannot_be_opened_is_not_gone)
{
    pid_list pids = {0};
    struct error err;
    struct proc_memory memory;
    leave_descriptors(0);
    bool is_alive = proc_is_alive(getpid()), is_other_alive = proc_is_alive(INT32_MAX);
    char state = proc_task_state(getpid(), getpid());
    bool listed = proc_list(&pids);
    bool opened = proc_memory_open(&memory, getpid(), &err);
    restore_descriptors();

    cr_assert(is_alive);
    cr_assert_not(is_other_alive || listed || opened);
    cr_assert_eq(state, '?');
    cr_assert_eq(err.code, EMFILE);
    cr_assert(strstr(err.message, "ulimit -n"), "%s", err.message);
    cr_assert_geq(proc_resource_failures(), 5);
}

Test(proc, a_target_that_cannot_be_opened_is_not_said_to_be_missing)
{
    CLEANUP(sampling_deinit) struct sampling sampling = {0};
    vec_push(&sampling.pids, getpid());
    struct error err;
    leave_descriptors(0);
    bool exists = sampling_pids_exist(&sampling, &err);
    restore_descriptors();
    cr_assert_not(exists);
    cr_assert(strstr(err.message, "ulimit -n"), "%s", err.message);

    sampling.pids.items[0] = INT32_MAX;
    cr_assert_not(sampling_pids_exist(&sampling, &err));
    cr_assert(strstr(err.message, "there is no process"), "%s", err.message);
}

Test(proc, a_tid_is_not_guessed_before_the_namespace_is_known)
{
    CLEANUP(proc_tasks_deinit) struct proc_tasks tasks;
    leave_descriptors(0);
    proc_tasks_init(&tasks, getpid());
    pid_t early = proc_tasks_find(&tasks, (uint32_t)gettid());
    restore_descriptors();
    cr_assert_eq(early, 0);
    cr_assert_eq(proc_tasks_find(&tasks, (uint32_t)gettid()), gettid());
}

Test(proc, a_file_over_the_limit_is_an_error_and_not_a_shorter_file)
{
    cr_assert_null(proc_read_whole(getpid(), "maps", 100));
    cr_assert_eq(errno, EFBIG);
}

__attribute__((used, retain)) static void xx_sym_immortal_count(void)
{
}

/* Maps a copy of this program in which the function above has Ruby's name. The path is to free().
 */
static char *map_imitation_of_ruby(void)
{
    size_t size;
    AUTO_FREE char *program = proc_read(getpid(), "exe", 1UL << 30, &size);
    cr_assert_not_null(program);
    for (char *name = program;
         (name = memmem(name, size - (size_t)(name - program), "xx_sym_immortal_count", 21));)
        name[0] = 'r', name[1] = 'b';
    char *path = xstrdup("/tmp/rbpf-test-XXXXXX");
    AUTO_CLOSE int fd = mkstemp(path);
    cr_assert_eq(write(fd, program, size), (ssize_t)size);
    cr_assert_neq(mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0), MAP_FAILED);
    return path;
}

Test(proc, a_ruby_is_found_or_the_search_fails_whatever_the_limit)
{
    AUTO_FREE char *path = map_imitation_of_ruby();
    unsigned failures = 0;
    for (unsigned spare = 0; spare < 12; spare++) {
        CLEANUP(ruby_binaries_deinit) struct ruby_binaries binaries = {0};
        struct ruby_image image;
        struct error err;
        leave_descriptors(spare);
        bool searched = ruby_find_image(&binaries, getpid(), &image, &err);
        restore_descriptors();
        if (!searched) {
            failures++;
            cr_assert_eq(err.code, EMFILE, "%s", err.message);
            cr_assert(ruby_find_image(&binaries, getpid(), &image, &err));
        }
        cr_assert_not_null(image.binary, "with %u descriptors", spare);
    }
    unlink(path);
    cr_assert(failures > 2 && failures < 12);
}
