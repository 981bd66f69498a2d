#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/in_root.h"
#include "random.h"

static const char *const links[][2] = {
    {"a/up", "../../.."},  {"a/absolute", "/a/b"}, {"a/b/relative", "../b/./file"},
    {"loop", "a/../loop"}, {"outside", "/proc"},
};

/* The inode that it opened, or the negated errno. */
static int64_t outcome(int (*find)(int, const char *), int root, const char *path)
{
    struct stat status;
    int fd;
    do /* The kernel gives up on ".." while anything on the machine is mounted or renamed. */
        fd = find(root, path);
    while (fd < 0 && errno == EAGAIN);
    int64_t result = fd < 0 || fstat(fd, &status) != 0 ? -errno : (int64_t)status.st_ino;
    cleanup_close(&fd);
    return result;
}

Test(in_root, walking_finds_what_the_kernel_does)
{
    static const char *const names[] = {"a", "a",  "b",        "b",        "file", "..",     ".",
                                        "",  "up", "absolute", "relative", "loop", "outside"};
    char folder[] = "/tmp/rbpf-in-root-XXXXXX";
    AUTO_CLOSE int root = open(mkdtemp(folder) ?: "", O_PATH | O_CLOEXEC);
    cr_assert(mkdirat(root, "a", 0700) == 0 && mkdirat(root, "a/b", 0700) == 0 &&
              mknodat(root, "a/b/file", S_IFREG | 0600, 0) == 0);
    for (size_t i = 0; i < ARRAY_SIZE(links); i++)
        cr_assert_eq(symlinkat(links[i][1], root, links[i][0]), 0);

    uint64_t seed = 1;
    size_t found = 0, name_count = ARRAY_SIZE(names);
    for (size_t round = 0; round < 10000; round++) {
        char path[128], *end = stpcpy(path, round % 2 ? "/a" : "a/b");
        for (size_t i = 0; i < round % 7; i++)
            end = stpcpy(stpcpy(end, "/"),
                         names[(size_t)(random_uniform(&seed) * (double)name_count)]);
        int64_t expected = outcome(find_in_root, root, path);
        found += expected > 0;
        if (outcome(walk_in_root, root, path) != expected)
            cr_expect_fail("%s", path);
    }
    cr_expect_gt(found, 2000);

    for (size_t i = 0; i < ARRAY_SIZE(links); i++)
        unlinkat(root, links[i][0], 0);
    unlinkat(root, "a/b/file", 0);
    unlinkat(root, "a/b", AT_REMOVEDIR);
    unlinkat(root, "a", AT_REMOVEDIR);
    cr_assert_eq(rmdir(folder), 0);
}
