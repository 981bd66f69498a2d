/*
 * A Ruby extension that wrecks its own process's VM. Loading it never returns: it spins, and does
 * more damage for each byte on its stdin. It calls nothing that needs the heap meanwhile.
 */
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_REGIONS 512
#define MAX_REGION_SIZE (64 << 20)

static struct region {
    uint64_t *start, *end;
} regions[MAX_REGIONS];
static size_t region_count;
static unsigned short seed[3] = {4, 0, 4};
static __thread int in_thread_storage __attribute__((tls_model("initial-exec")));

static bool holds(const struct region *region, const void *address)
{
    return address >= (void *)region->start && address < (void *)region->end;
}

static bool is_in_heap(uint64_t address)
{
    for (size_t i = 0; i < region_count; i++)
        if (address % 8 == 0 && holds(&regions[i], (void *)address) &&
            holds(&regions[i], (void *)(address + 8)))
            return true;
    return false;
}

/* Memory without a file is the heap, but for what this code and libc need in order to go on. */
static void find_heap(void)
{
    char line[1024];
    FILE *maps = fopen("/proc/self/maps", "re");
    uint64_t file_end = 0;
    while (maps && region_count < MAX_REGIONS && fgets(line, sizeof(line), maps)) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        struct region region = {(uint64_t *)start, (uint64_t *)end};
        bool is_bss = start == file_end && !strstr(line, "[heap]");
        if (strchr(line, '/'))
            file_end = end;
        else if (strncmp(rest, " rw", 3) == 0 && end - start <= MAX_REGION_SIZE && !is_bss &&
                 !holds(&region, &in_thread_storage))
            regions[region_count++] = region;
    }
}

/* Each node of a doubly linked ring becomes its own successor. */
static void tie_knot(uint64_t *word)
{
    if (is_in_heap(*word) && ((uint64_t *)*word)[1] == (uint64_t)word)
        *(uint64_t *)*word = *word;
}

/* Lengths become huge, and pointers lead to themselves or to a neighbour. */
static void scramble(uint64_t *word, long one_in)
{
    if (!*word || nrand48(seed) % one_in)
        return;
    if (!is_in_heap(*word))
        *word = UINT64_MAX >> nrand48(seed) % 48;
    else
        *word = (uint64_t)(word - nrand48(seed) % 8);
}

/* 'k' ties knots. A digit N scrambles one word in 2^N. The VM's stack lies on the machine's. */
static void do_damage(char order)
{
    uint64_t *above_our_frames = (uint64_t *)__builtin_frame_address(0) + 512;
    for (size_t i = 0; i < region_count; i++)
        for (uint64_t *word = holds(&regions[i], &order) ? above_our_frames : regions[i].start;
             word < regions[i].end; word++) {
            if (order == 'k')
                tie_knot(word);
            else
                scramble(word, 1L << (order - '0'));
        }
}

void Init_corrupter(void);

void Init_corrupter(void)
{
    find_heap();
    if (write(STDOUT_FILENO, "ready\n", 6) < 0)
        _exit(1);
    for (char order;;) {
        if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) <= 0)
            continue;
        if (read(STDIN_FILENO, &order, 1) != 1)
            _exit(0);
        do_damage(order);
        if (write(STDOUT_FILENO, &order, 1) < 0)
            _exit(1);
    }
}
