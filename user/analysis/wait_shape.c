#include "analysis/wait_shape.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/names.h"
#include "analysis/origin.h"

/* An application that waits deeper than this is taken to be at work. */
#define MAX_APPLICATION_STEPS 2

struct wait_row {
    const char *method; /* a pattern, as in a shell; it stands for the method's blocks too */
    enum wait_kind kind;
    bool with_callees; /* whatever library code it calls belongs to the wait */
};

/* Ruby's own ways to wait, and then the places in gems that no general shape covers. */
static const struct wait_row wait_rows[] = {
    {"Thread::*Queue#*", WAIT_QUEUE, false},
    {"Thread::ConditionVariable#wait", WAIT_QUEUE, false},
    {"Ractor*[.#]rec[ev]*", WAIT_QUEUE, false},
    {"Kernel[.#]sleep", WAIT_SLEEP, false},
    {"Thread.stop", WAIT_SLEEP, false},
    {"IO.select", WAIT_SELECT, false},
    {"Kernel[.#]select", WAIT_SELECT, false},
    {"IO#wait_readable", WAIT_SELECT, false},
    {"NIO::Selector#select", WAIT_SELECT, false},
    {"Thread#join", WAIT_JOIN, false},
    {"Thread#value", WAIT_JOIN, false},
    {"TCPServer#*accept", WAIT_ACCEPT, false},
    {"UNIXServer#*accept", WAIT_ACCEPT, false},
    {"Socket#*accept", WAIT_ACCEPT, false},
    {"Socket.accept_loop", WAIT_ACCEPT, false},

    {"Async::Scheduler#run_once*", WAIT_REACTOR, true},
    {"Concurrent::TimerSet#process_tasks", WAIT_SERVER, true},
    {"Delayed::Worker#start", WAIT_SERVER, false},
    {"GoodJob::CLI#start", WAIT_SERVER, false},
    {"GoodJob::Notifier#wait_for_notify", WAIT_SERVER, true},
    {"Puma::Cluster#run", WAIT_SERVER, false},
    {"Resque::Worker#work", WAIT_SERVER, false},
    {"Sidekiq::*Fetch#retrieve_work", WAIT_SERVER, true},
    {"Sidekiq::CLI#launch", WAIT_SERVER, false},
    {"Sidekiq::CLI#run", WAIT_SERVER, false},
    {"Sidekiq::Scheduled::Poller#*wait", WAIT_SERVER, true},
    {"SolidQueue::*#interruptible_sleep", WAIT_SERVER, true},
    {"Unicorn::HttpServer#master_sleep", WAIT_SERVER, true},
    {"Unicorn::*Waiter#get_readers", WAIT_SERVER, true},
    {"WEBrick::GenericServer#start", WAIT_SERVER, false},
};

/* These lists are of methods' names without their class, and end in NULL. */
static const char *const library_relays[] = {
    "loop", "catch", "*synchronize", "handle_interrupt", "wait*",         "ns_wait*", "sleep",
    "pop",  "load",  "call",         "instance_exec",    "instance_eval", NULL};
static const char *const queue_relays[] = {"pop",    "shift",         "deq*",         "take",
                                           "next_*", "wait_for_work", "wait_for_job", NULL};
static const char *const borrowing_names[] = {"*checkout*", "*acquire*", "*connection*", NULL};

/* And this one has the class too. */
static const char *const looping_names[] = {"*_loop", "*[Rr]eap*", "*[Hh]eartbeat*", NULL};

enum code {
    CODE_UNREAD,
    CODE_NATIVE, /* takes no part in the shape */
    CODE_CORE,   /* C methods and builtins */
    CODE_STDLIB,
    CODE_GEM,
    CODE_APPLICATION,
    CODE_UNKNOWN, /* a marker stands for frames that are missing */
};

struct frame_traits {
    const struct wait_row *row;
    uint64_t key;
    enum code code;
    bool is_block;
    bool is_loop;  /* Kernel#loop itself */
    bool is_relay; /* it loops, locks or passes a wait on */
    bool is_queue_relay;
    bool is_named_for_looping;
    bool is_borrowing; /* of a connection or the like, which is to wait for something in particular
                        */
};

void shape_reader_init(struct shape_reader *reader, const struct profile *profile)
{
    *reader = (struct shape_reader){
        .profile = profile, .traits = xcalloc(profile->frames.count, sizeof(*reader->traits))};
}

void shape_reader_deinit(struct shape_reader *reader)
{
    free(reader->traits);
    vec_deinit(&reader->frames);
}

static const struct wait_row *find_row(const char *method)
{
    for (const struct wait_row *row = wait_rows; row < wait_rows + ARRAY_SIZE(wait_rows); row++)
        if (row->method[0] == method[0] && fnmatch(row->method, method, 0) == 0)
            return row;
    return NULL;
}

static enum code code_of(const struct frame *frame, const char *file)
{
    static const enum code codes[] = {[ORIGIN_APPLICATION] = CODE_APPLICATION,
                                      [ORIGIN_GEM] = CODE_GEM,
                                      [ORIGIN_STDLIB] = CODE_STDLIB,
                                      [ORIGIN_CORE] = CODE_CORE};
    if (frame->kind == FRAME_NATIVE || frame->kind == FRAME_KERNEL ||
        (frame->flags & FRAME_ABOUT_NATIVE))
        return CODE_NATIVE;
    if (frame->kind == FRAME_MARKER)
        return CODE_UNKNOWN;
    return frame->kind == FRAME_CFUNC ? CODE_CORE : codes[origin_of(file).kind];
}

static struct frame_traits read_traits(const struct profile *profile, const struct frame *frame)
{
    const char *name = profile_text(profile, frame->name) ?: "";
    const char *file = profile_text(profile, frame->file) ?: "";
    struct frame_traits traits = {.code = code_of(frame, file)};
    if (traits.code == CODE_NATIVE)
        return traits;
    const char *method = name_without_block(name);
    const char *bare = name_without_class(method);
    bool is_library = traits.code != CODE_APPLICATION;
    traits.key =
        hash_bytes(hash_bytes((uint32_t)frame->first_line, name, strlen(name)), file, strlen(file));
    traits.row = is_library ? find_row(method) : NULL;
    traits.is_block = method != name;
    traits.is_loop = traits.code == CODE_CORE && strcmp(bare, "loop") == 0;
    /* A gem's `call` is middleware, and a script's file is what `load` runs. */
    traits.is_relay = (is_library && name_is_among(bare, library_relays) &&
                       (traits.code == CODE_CORE || strcmp(bare, "call") != 0)) ||
                      strcmp(name, "<top (required)>") == 0 || strcmp(name, "<main>") == 0;
    traits.is_queue_relay = name_is_among(bare, queue_relays);
    traits.is_named_for_looping = name_is_among(method, looping_names);
    traits.is_borrowing = name_is_among(bare, borrowing_names);
    return traits;
}

static const struct frame_traits *traits_at(const struct shape_reader *reader, size_t depth)
{
    return &reader->traits[reader->frames.items[depth]];
}

/* Leaves the frames of Ruby's own stack in `reader->frames`, from root to leaf. */
static void unfold(struct shape_reader *reader, uint32_t stack)
{
    const struct profile *profile = reader->profile;
    stacks_unfold(&profile->stacks, stack, &reader->frames);
    size_t kept = 0;
    vec_for_each (id, &reader->frames) {
        if (reader->traits[*id].code == CODE_UNREAD)
            reader->traits[*id] = read_traits(profile, &profile->frames.items[*id]);
        if (reader->traits[*id].code != CODE_NATIVE)
            reader->frames.items[kept++] = *id;
    }
    reader->frames.count = kept;
}

/* The outermost row that covers all that lies below it on the stack, and its depth. */
static const struct wait_row *find_wait(const struct shape_reader *reader, size_t *found_at)
{
    const struct wait_row *found = NULL;
    bool only_waits = true;
    for (size_t depth = reader->frames.count; depth--;) {
        const struct frame_traits *traits = traits_at(reader, depth);
        if (traits->code == CODE_APPLICATION || traits->code == CODE_UNKNOWN)
            break;
        const struct wait_row *row = traits->row;
        bool is_server = row && row->kind == WAIT_SERVER;
        if (row && (row->with_callees || (only_waits && (found || !is_server)))) {
            found = row;
            *found_at = depth;
        }
        only_waits &= traits->is_relay || row;
    }
    return found;
}

/* Whether the frame at `depth` only serves the step before it. */
static bool is_passage(const struct shape_reader *reader, size_t depth, enum wait_kind kind)
{
    const struct frame_traits *traits = traits_at(reader, depth);
    const struct frame_traits *caller = traits_at(reader, depth - 1);
    if (traits->is_relay || (kind == WAIT_QUEUE && traits->is_queue_relay))
        return true;
    /* As in threads.each(&:join). */
    if (kind == WAIT_JOIN && traits->code == CODE_CORE)
        return true;
    return traits->is_block && caller->is_relay && caller->code != CODE_APPLICATION;
}

/* Reads the frames above `end`, which is where the wait begins. */
static void read_steps(const struct shape_reader *reader, size_t end, struct wait_shape *shape)
{
    bool has_looped = false, in_application = false;
    shape->is_outermost = shape->kind != WAIT_OTHER && end > 0;
    for (size_t depth = 0; depth < end; depth++) {
        const struct frame_traits *traits = traits_at(reader, depth);
        bool is_own = traits->code == CODE_APPLICATION;
        in_application |= is_own;
        shape->is_outermost &= !traits->is_borrowing;
        shape->is_in_loop |= traits->is_loop || traits->is_named_for_looping;
        has_looped |= traits->is_loop;
        if (is_own && !traits->is_queue_relay)
            shape->line = reader->profile->frames.items[reader->frames.items[depth]].line;
        if (depth && is_passage(reader, depth, shape->kind))
            continue;
        /* Integer#times ends, and a library that an application calls waits on its behalf. */
        if (has_looped || traits->code == CODE_CORE || traits->code == CODE_UNKNOWN ||
            (in_application && !is_own))
            shape->is_outermost = false;
        if (shape->step_count == ARRAY_SIZE(shape->steps)) {
            shape->is_outermost = false;
            return;
        }
        shape->steps[shape->step_count++] = traits->key;
    }
    if (in_application && shape->step_count > 1 + MAX_APPLICATION_STEPS)
        shape->is_outermost = false;
}

/* Open3, for one, joins a thread in order to wait for a command. */
static bool is_called_by_stdlib(const struct shape_reader *reader, size_t depth)
{
    while (depth && traits_at(reader, depth - 1)->code == CODE_CORE)
        depth--;
    return depth && traits_at(reader, depth - 1)->code == CODE_STDLIB;
}

struct wait_shape wait_shape_of(struct shape_reader *reader, uint32_t stack)
{
    unfold(reader, stack);
    size_t end = reader->frames.count;
    const struct wait_row *row = find_wait(reader, &end);
    struct wait_shape shape = {.kind = row ? row->kind : WAIT_OTHER};
    if (shape.kind == WAIT_JOIN && is_called_by_stdlib(reader, end))
        shape.kind = WAIT_OTHER;
    for (size_t depth = 0; depth < end && !shape.has_application; depth++)
        shape.has_application = traits_at(reader, depth)->code == CODE_APPLICATION;
    read_steps(reader, end, &shape);
    return shape;
}
