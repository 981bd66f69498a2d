#include "export/deflater.h"

#include <criterion/criterion.h>
#include <sys/mman.h>

#include "store/input.h"

static void write_block(void *fd, const uint8_t *bytes, size_t size)
{
    cr_assert_eq(write(*(int *)fd, bytes, size), (ssize_t)size);
}

Test(deflater, the_most_repetitive_output_is_read_back)
{
    const size_t block = 1 << 20, total = 3 * (size_t)INPUT_FREE_EXPANSION;
    AUTO_CLOSE int fd = memfd_create("deflated", 0);
    struct deflater deflater;
    deflater_init(&deflater, write_block, &fd);
    for (size_t done = 0; done < total; done += block) {
        vec_reserve(&deflater.input, block);
        memset(deflater.input.items, 1, block);
        deflater.input.count = block;
        deflater_drain(&deflater);
    }
    deflater_finish(&deflater);

    lseek(fd, 0, SEEK_SET);
    CLEANUP(input_deinit) struct input input;
    input_init(&input, fd);
    for (size_t size; (size = input_fill(&input, 1));)
        input_skip(&input, size);
    cr_assert_not(input.failed, "%s", input.error.message);
    cr_assert_eq(input.offset, total);
}
