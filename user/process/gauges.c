#include "process/gauges.h"

#include "base/clock.h"
#include "process/memory.h"
#include "ruby/threads.h"

/* On a host with more Rubies, they take turns. */
#define PROCESSES_PER_LOOK 32

/* What one look may stand for, should rbpf itself have been kept from running. */
#define MAX_GAP_NS (2 * NS_PER_S)

struct look {
    uint64_t time;
    uint64_t waited_ns;
};

struct gauge {
    struct process process;
    uint64_t looked_ns;
    VEC(struct look) looks; /* those that found a queue, oldest first */
};

static void destroy_gauge(struct gauge *gauge)
{
    process_deinit(&gauge->process);
    vec_deinit(&gauge->looks);
    free(gauge);
}

void gauges_deinit(struct gauges *gauges)
{
    map_for_each (slot, &gauges->by_serial)
        destroy_gauge(slot->pointer);
    map_deinit(&gauges->by_serial);
}

static bool is_live_ruby(const struct followed_process *process)
{
    return process && process->state == PROCESS_RUBY && !process->ended_ns;
}

/* A process has no description of its own until it has been sampled. */
static struct gauge *gauge_of(struct gauges *gauges, const struct followed_process *process)
{
    struct gauge *gauge = map_get(&gauges->by_serial, process->serial);
    if (gauge)
        return gauge;
    AUTO_FREE char *title = proc_title(process->pid);
    gauge = xcalloc(1, sizeof(*gauge));
    gauge->process = process_copy(&(struct process){
        .pid = (uint32_t)process->pid, .identity = process->serial, .title = title});
    map_put(&gauges->by_serial, process->serial, gauge);
    return gauge;
}

static void look_at(struct gauge *gauge, struct followed_process *process, uint64_t now)
{
    const struct ruby ruby = followed_ruby(process);
    uint64_t gap = gauge->looked_ns ? now - gauge->looked_ns : 0;
    gauge->looked_ns = now;
    size_t waiters = gap && ruby_knows_states(ruby.vm) ? ruby_count_gvl_waiters(&ruby) : 0;
    if (waiters)
        vec_push(&gauge->looks,
                 (struct look){now, waiters * (gap < MAX_GAP_NS ? gap : MAX_GAP_NS)});
}

void gauges_look_at_gvls(struct gauges *gauges, const struct process_table *table)
{
    uint64_t now = monotonic_ns();
    size_t place = 0, first = gauges->turn;
    map_for_each (slot, &table->by_serial) {
        if (!is_live_ruby(slot->pointer))
            continue;
        if (place >= first && place < first + PROCESSES_PER_LOOK)
            look_at(gauge_of(gauges, slot->pointer), slot->pointer, now);
        place++;
    }
    gauges->turn = first + PROCESSES_PER_LOOK < place ? first + PROCESSES_PER_LOOK : 0;
}

static uint64_t slide_window(struct gauge *gauge, uint64_t window_ns, uint64_t now)
{
    size_t kept = 0;
    uint64_t waited_ns = 0;
    vec_for_each (look, &gauge->looks) {
        if (now - look->time >= window_ns)
            continue;
        waited_ns += look->waited_ns;
        gauge->looks.items[kept++] = *look;
    }
    gauge->looks.count = kept;
    return waited_ns;
}

reading_list gauges_read(struct gauges *gauges, const struct process_table *table,
                         uint64_t window_ns)
{
    map_for_each (slot, &table->by_serial)
        if (is_live_ruby(slot->pointer))
            gauge_of(gauges, slot->pointer);

    uint64_t now = monotonic_ns();
    reading_list readings = {0};
    struct map kept = {0};
    map_for_each (slot, &gauges->by_serial) {
        struct gauge *gauge = slot->pointer;
        const struct followed_process *process = map_get(&table->by_serial, slot->key);
        struct reading reading = {.gvl_wait_ns = slide_window(gauge, window_ns, now)};
        bool is_live = is_live_ruby(process);
        if (!is_live && !reading.gvl_wait_ns) {
            destroy_gauge(gauge);
            continue;
        }
        reading.process =
            process_copy(is_live && process->profile_id ? &process->description : &gauge->process);
        reading.resident_bytes = is_live ? proc_resident_bytes(process->pid) : 0;
        reading.lacks_gvl = is_live && !ruby_knows_states(ruby_names_vm(&process->names));
        vec_push(&readings, reading);
        map_put(&kept, slot->key, gauge);
    }
    map_deinit(&gauges->by_serial);
    gauges->by_serial = kept;
    return readings;
}

void reading_list_deinit(reading_list *readings)
{
    vec_for_each (reading, readings)
        process_deinit(&reading->process);
    vec_deinit(readings);
}
