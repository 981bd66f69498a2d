#include "wall/snapshot_json.h"

#include "export/json_writer.h"

static void write_flag(struct json *json, const char *key, bool value)
{
    json_literal(json, key, value ? "true" : "false");
}

static void write_stack(struct json *json, const struct profile *profile,
                        const struct snapshot_stack *stack)
{
    json_open(json, "context", '{');
    for (enum work_key key = 0; key < WORK_KEY_COUNT; key++) {
        const char *value = profile_label_value(profile, stack->work, work_key_name(key));
        if (value)
            json_text(json, work_key_name(key), value);
    }
    json_close(json, '}');
    json_open(json, "frames", '[');
    vec_for_each (id, &stack->frames) {
        const struct frame *frame = &profile->frames.items[*id];
        json_open(json, NULL, '{');
        json_text(json, "name", profile_text(profile, frame->name));
        json_text(json, "kind", frame_kind_name(frame->kind));
        json_text(json, "file", profile_text(profile, frame->file));
        json_known(json, "line", frame->line);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_reference(struct json *json, const char *key, const struct snapshot *snapshot,
                            const struct snapshot_fiber *fiber)
{
    if (!fiber) {
        json_literal(json, key, "null");
        return;
    }
    json_open(json, key, '{');
    json_number(json, "thread", snapshot_thread_index(snapshot, fiber->thread));
    json_number(json, "fiber", fiber->index);
    json_close(json, '}');
}

static void write_fiber(struct json *json, const struct snapshot *snapshot,
                        const struct snapshot_fiber *fiber)
{
    json_break(json);
    json_open(json, NULL, '{');
    json_text(json, "state", snapshot_fiber_state(fiber));
    write_flag(json, "current", fiber->phase == PHASE_CURRENT);
    json_text(json, "block", profile_text(&snapshot->profile, fiber->block));
    write_reference(json, "resumed", snapshot, fiber->resumed);
    write_reference(json, "mutex_holder", snapshot, fiber->mutex_holder);
    write_flag(json, "mutex_abandoned", fiber->mutex == MUTEX_HOLDER_ENDED);
    write_flag(json, "deadlocked", fiber->is_deadlocked);
    write_stack(json, &snapshot->profile, &fiber->stack);
    json_close(json, '}');
}

static void write_thread(struct json *json, const struct snapshot *snapshot,
                         const struct snapshot_thread *thread)
{
    json_break(json);
    json_open(json, NULL, '{');
    json_text(json, "thread", profile_text(&snapshot->profile, thread->name));
    json_known(json, "tid", thread->tid);
    json_number(json, "ractor", thread->ractor);
    json_text(json, "state", state_name(thread->state));
    write_flag(json, "holds_gvl", thread->holds_gvl);
    if (thread->mutex_holder)
        json_number(json, "mutex_holder", snapshot_thread_index(snapshot, thread->mutex_holder));
    else
        json_literal(json, "mutex_holder", "null");
    write_flag(json, "deadlocked", thread->is_deadlocked);
    write_flag(json, "has_scheduler", thread->has_scheduler);
    write_stack(json, &snapshot->profile, &thread->stack);
    if (snapshot->has_fibers) {
        json_open(json, "fibers", '[');
        vec_for_each (fiber, &thread->fibers)
            write_fiber(json, snapshot, *fiber);
        json_close(json, ']');
    }
    json_close(json, '}');
}

void snapshot_write_json(const struct snapshot *snapshot, FILE *out)
{
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_number(&json, "version", 1);
    json_number(&json, "pid", (uint64_t)snapshot->pid);
    json_text(&json, "title", snapshot->title);
    json_text(&json, "ruby", snapshot->version);
    json_open(&json, "threads", '[');
    vec_for_each (thread, &snapshot->threads)
        write_thread(&json, snapshot, thread);
    json_close(&json, ']');
    json_close(&json, '}');
    fputc('\n', out);
}
