#include "sampler/event_buffer.h"

#include <limits.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

struct mmap_event {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, length, offset;
    uint32_t major, minor;
    uint64_t inode, inode_generation;
    uint32_t protection, flags;
    char path[PATH_MAX + 16]; /* then padding, and the time as the record's last word */
};

struct fork_event {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

/* A buffer is whole pages, which may have 64 KB. */
static size_t at_least_a_page(size_t size)
{
    return size > (size_t)getpagesize() ? size : (size_t)getpagesize();
}

struct perf_event_attr event_buffer_attributes(size_t size)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = PERF_COUNT_SW_DUMMY,
        .mmap = true,
        .mmap2 = true,
        .task = true,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .watermark = true,
        .wakeup_watermark = (uint32_t)at_least_a_page(size) / 2,
    };
}

bool event_buffer_open(struct event_buffer *buffer, int event, size_t size, int epoll)
{
    size = at_least_a_page(size);
    void *pages =
        mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (pages == MAP_FAILED)
        return false;
    *buffer = (struct event_buffer){pages, size};
    struct epoll_event wanted = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(epoll, EPOLL_CTL_ADD, event, &wanted) == 0;
}

void event_buffer_close(struct event_buffer *buffer)
{
    if (buffer->pages)
        munmap(STEAL(buffer->pages), (size_t)getpagesize() + buffer->size);
}

static void copy_wrapped(void *into, const struct event_buffer *buffer, uint64_t position,
                         size_t size)
{
    const uint8_t *data = (const uint8_t *)buffer->pages + (size_t)getpagesize();
    size_t offset = position % buffer->size;
    size_t first = size < buffer->size - offset ? size : buffer->size - offset;
    memcpy(into, data + offset, first);
    memcpy((uint8_t *)into + first, data, size - first);
}

static void deliver(const struct mmap_event *event, const struct sampler_listener *listener)
{
    struct mapping mapping = {
        .start = event->start,
        .end = event->start + event->length,
        .offset = event->offset,
        .device = makedev(event->major, event->minor),
        .inode = event->inode,
        .path = strcmp(event->path, "//anon") == 0 ? "" : event->path,
    };
    memcpy(&mapping.time, (const char *)event + event->header.size - sizeof(mapping.time),
           sizeof(mapping.time));
    listener->mapped(listener->context, (pid_t)event->pid, &mapping);
}

uint64_t event_buffer_read(const struct event_buffer *buffer,
                           const struct sampler_listener *listener)
{
    struct perf_event_mmap_page *control = buffer->pages;
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE), throttles = 0;
    struct mmap_event event;
    /* The kernel reports a loss only with the next event that fits. */
    if (head - control->data_tail > buffer->size - sizeof(event))
        listener->mapped(listener->context, 0, NULL);
    for (uint64_t tail = control->data_tail; tail != head; tail += event.header.size) {
        copy_wrapped(&event.header, buffer, tail, sizeof(event.header));
        if (event.header.type == PERF_RECORD_LOST) {
            listener->mapped(listener->context, 0, NULL);
        } else if (event.header.type == PERF_RECORD_MMAP2 && event.header.size <= sizeof(event)) {
            copy_wrapped(&event, buffer, tail, event.header.size);
            deliver(&event, listener);
        } else if (event.header.type == PERF_RECORD_THROTTLE) {
            throttles++;
        } else if (event.header.type == PERF_RECORD_FORK) {
            struct fork_event task;
            copy_wrapped(&task, buffer, tail, sizeof(task));
            if (task.pid == task.tid)
                listener->forked(listener->context, (pid_t)task.parent_pid, (pid_t)task.pid);
        }
    }
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
    return throttles;
}
