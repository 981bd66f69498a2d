#include "wall/snapshot_reader.h"

#include "base/clock.h"
#include "process/memory.h"
#include "ruby/attach.h"

#define METHOD_SLOTS 8192

void snapshot_reader_deinit(struct snapshot_reader *reader)
{
    vec_deinit(&reader->views);
    proc_tasks_deinit(&reader->tasks);
    ruby_observer_destroy(reader->observer);
    free(reader->methods);
    thread_names_forget(&reader->thread_names);
    vec_deinit(&reader->frames);
    if (reader->rules)
        context_namer_deinit(&reader->contexts);
    rule_set_destroy(reader->rules);
    ruby_stacks_forget(&reader->stacks);
    examiner_deinit(&reader->examiner);
    process_table_deinit(&reader->table);
}

static void note_shortcoming(void *context, const char *text)
{
    profile_note(context, "%s", text);
}

static bool attach(struct snapshot_reader *reader, struct error *err)
{
    struct followed_process *process = reader->process;
    struct ruby_image image;
    struct ruby_vm vm;
    if (!examiner_find_image(&reader->examiner, process->pid, true, &image, err))
        return false;
    if (!image.binary)
        return fail(err, "process %d is not Ruby. `rbpf ps` lists those that are", process->pid);
    process->vm_file = image.file;
    if (!followed_open_memory(process, err))
        return false;
    bool is_attached = ruby_attach_now(&vm, &image, &process->memory.memory, err);
    if (is_attached && !ruby_knows_states(&vm))
        is_attached =
            fail(err, "its threads fail the self-check. Install its debug symbols, or use --btf");
    if (!is_attached)
        return fail_within(err, "cannot read process %d, Ruby %s", process->pid,
                           image.binary->version);

    /* A main thread without frames will get none to check while we look. */
    vm.frames_checked = true;
    ruby_names_init(&process->names, &vm);
    ruby_vm_shortcomings(&vm, note_shortcoming, &reader->snapshot->profile);
    memcpy(reader->snapshot->version, image.binary->version, sizeof(reader->snapshot->version));
    reader->ruby = followed_ruby(process);
    followed_set_state(process, PROCESS_RUBY);
    return true;
}

static void take_segment(void *context, const struct segment_record *record, size_t size)
{
    struct snapshot_reader *reader = context;
    ruby_stacks_take_segment(&reader->stacks, reader->process, record, size);
}

bool snapshot_reader_init(struct snapshot_reader *reader, struct snapshot *snapshot, pid_t pid,
                          const struct snapshot_options *options, struct error *err)
{
    *reader = (struct snapshot_reader){
        .snapshot = snapshot,
        .table = {.profile = &snapshot->profile, .now = monotonic_ns()},
        .stacks = {.profile = &snapshot->profile},
    };
    reader->process = process_table_add(&reader->table, pid, 1);
    if (!examiner_init(&reader->examiner, &reader->table, 0, options->btf_path, err) ||
        !attach(reader, err))
        return false;

    reader->rules =
        rule_set_create(&(struct label_options){.no_context = options->no_context}, err);
    if (!reader->rules)
        return false;
    context_namer_init(&reader->contexts, reader->rules, &reader->stacks);
    proc_tasks_init(&reader->tasks, pid);
    reader->methods = xcalloc(METHOD_SLOTS, sizeof(*reader->methods));
    reader->observer = ruby_observer_create(&(struct ruby_observer_options){
        .rules = &reader->rules->rules,
        .methods = reader->methods,
        .method_slot_mask = METHOD_SLOTS - 1,
        .segment = take_segment,
        .context = reader,
    });
    return true;
}

bool snapshot_read_stack(struct snapshot_reader *reader, const struct ruby_thread *view,
                         struct sample_record *record, struct snapshot_stack *stack)
{
    record->time = monotonic_ns();
    record->header.serial = reader->process->serial;
    const void *values = ruby_observe(reader->observer, &reader->ruby, view, record).values;
    struct sample_context context =
        context_namer_name(&reader->contexts, record, values, (struct fork_origin){0});
    stack->work = context.work;
    stack->lacks_context = context.is_incomplete;
    unsigned reasons = ruby_stacks_unfold(&reader->stacks, record, &reader->frames);
    stack->frames.count = 0;
    vec_for_each (frame, &reader->frames)
        vec_push(&stack->frames, frame->frame);
    return !(reasons & ~REASON_BIT(REASON_TOO_DEEP));
}
