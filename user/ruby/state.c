#include "ruby/state.h"

#include "base/text.h"
#include "walk/ruby_gc.h"
#include "walk/ruby_state.h"

/*
 * The VM stops a thread in the same way for a sleep, a timed wait on a lock and, up to 3.2, a child
 * process. These are the beginnings of the methods' names that tell which it is.
 */
static const struct {
    const char *prefix;
    enum thread_state state;
} waits[] = {
    {"Kernel#sleep", STATE_SLEEP}, {"Kernel.sleep", STATE_SLEEP},
    {"Thread.stop", STATE_SLEEP},  {"Thread::", STATE_LOCK},
    {"Thread#", STATE_LOCK},       {"Mutex#", STATE_LOCK},
    {"Monitor", STATE_LOCK},       {"Ractor", STATE_LOCK},
    {"Process", STATE_IO},         {"IO", STATE_IO},
    {"Kernel#system", STATE_IO},   {"Kernel.system", STATE_IO},
    {"Kernel#`", STATE_IO},        {"Kernel#select", STATE_IO},
};

enum thread_state ruby_state_of_runnable(const struct ruby_thread *thread,
                                         const struct ruby_gvl *gvl)
{
    bool is_behind = thread->is_queued && gvl->owner && gvl->owner != thread->address;
    return is_behind ? STATE_GVL_WAIT : STATE_CPU_WAIT;
}

static enum thread_state state_of_sleeping_owner(const struct ruby *ruby,
                                                 const struct ruby_thread *thread, const char *leaf)
{
    /* Its Ractor waits for one of the native threads that M:N threads share. */
    if (!thread->native)
        return STATE_CPU_WAIT;
    /* The GVL is changing hands: the thread has yet to come out of its wait, or to begin. */
    if (thread->is_stopped || (thread->proc && text_equal(leaf, MARKER_NO_RUBY)))
        return STATE_GVL_WAIT;
    uint64_t lock_owner = ruby->vm->walker.lock_owner;
    uint64_t ractor = lock_owner ? memory_word(ruby->memory, lock_owner) : 0;
    return ractor && ractor != thread->holder ? STATE_GVL_WAIT : STATE_IO;
}

static enum thread_state state_without_gvl(const struct ruby_thread *thread, const char *leaf)
{
    /* One that is not stopped is handing the GVL over, and will queue for it next. */
    if (thread->is_queued || !thread->is_stopped)
        return STATE_GVL_WAIT;
    for (size_t i = 0; leaf && i < ARRAY_SIZE(waits); i++)
        if (text_starts_with(leaf, waits[i].prefix))
            return waits[i].state;
    if (thread->is_blocking || thread->awaits_io)
        return STATE_IO;
    return thread->mutex || thread->is_untimed ? STATE_LOCK : STATE_SLEEP;
}

enum thread_state ruby_state_of_sleeper(const struct ruby *ruby, const struct ruby_thread *thread,
                                        const struct ruby_gvl *gvl, const char *leaf)
{
    return gvl->owner == thread->address ? state_of_sleeping_owner(ruby, thread, leaf)
                                         : state_without_gvl(thread, leaf);
}

enum thread_state ruby_state_of_wait(unsigned flags, const char *leaf)
{
    if (flags & WAIT_OWNS_GVL)
        return flags & (WAIT_IS_STOPPED | WAIT_BEHIND_VM_LOCK) ? STATE_GVL_WAIT : STATE_IO;
    struct ruby_thread thread = {
        .mutex = flags & WAIT_FOR_MUTEX,
        .is_queued = flags & WAIT_IS_QUEUED,
        .is_stopped = flags & WAIT_IS_STOPPED,
        .is_untimed = flags & WAIT_IS_UNTIMED,
        .is_blocking = flags & WAIT_IS_BLOCKING,
    };
    return state_without_gvl(&thread, leaf);
}

enum thread_state ruby_state_of_owner(const struct ruby *ruby, const struct ruby_thread *thread)
{
    const struct vm *vm = &ruby->vm->walker;
    walk_bind(ruby->memory);
    return (enum thread_state)owner_activity(vm, thread->holder, ruby_gc_flags(vm));
}
