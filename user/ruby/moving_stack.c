#include "ruby/moving_stack.h"

#include "hash.h"
#include "proc/ranges.h"
#include "ruby/frame_check.h"

#define MAX_ATTEMPTS 4

/*
 * A frame that is left from an earlier call passes one look at most a quarter of the time: the
 * stack must be deep enough at one moment, and its caller be elsewhere at the next.
 */
#define LOOKS 8
#define RANGES_PER_LOOK 4
#define LOOKS_PER_READ (MAX_RANGES / RANGES_PER_LOOK)

#define ENV_WORDS 3
#define COMPARED_FRAMES 32

struct stack_reader {
    struct frame_checker *checker;
    struct stack_copies copies[2]; /* of the first attempt, and of the latest */
    uint64_t readings;
};

struct attempt {
    struct stack_reader *reader;
    const struct stack_source *source;
    const struct vm *vm;
    struct stack_copies *copies;
    const struct stack_copy *best;
    uint64_t last; /* the innermost frame that can be given; the end of the copy if none can */
};

/* A frame, its caller and their environments, at one moment. */
struct look {
    uint64_t cfp;
    uint64_t frames[2 * VM_MAX_FRAME / sizeof(uint64_t)];
    uint64_t envs[2][ENV_WORDS];
};

struct stack_reader *stack_reader_create(void)
{
    struct stack_reader *reader = xcalloc(1, sizeof(*reader));
    reader->checker = frame_checker_create();
    return reader;
}

void stack_reader_destroy(struct stack_reader *reader)
{
    if (!reader)
        return;
    frame_checker_destroy(reader->checker);
    for (size_t i = 0; i < ARRAY_SIZE(reader->copies); i++)
        stack_copies_deinit(&reader->copies[i]);
    free(reader);
}

/* The ranges that fill a look, at the frame as it is in `copy`. The root frame has no caller. */
static void aim(const struct attempt *attempt, const struct stack_copy *copy, uint64_t frame,
                struct look *look, struct range *ranges)
{
    const struct vm *vm = attempt->vm;
    size_t count = frame + vm->frame.size < copy->frames.end ? 2 : 1;
    *look = (struct look){0};
    ranges[0] = (struct range){attempt->source->ec + vm->ec.cfp, &look->cfp, sizeof(look->cfp)};
    ranges[1] = (struct range){frame, look->frames, count * vm->frame.size};
    for (size_t i = 0; i < 2; i++) {
        uint64_t ep = stack_copy_member(copy, frame + i * vm->frame.size, vm->frame.ep);
        bool is_copied = i < count && stack_part_at(&copy->values, ep, sizeof(ep));
        ranges[2 + i] = (struct range){ep - (ENV_WORDS - 1) * sizeof(ep), look->envs[i],
                                       is_copied ? sizeof(look->envs[i]) : 0};
    }
}

/* A hash of all in a look that stays the same for as long as the call lasts. */
static uint64_t call_in(const struct vm *vm, const struct look *look)
{
    uint64_t hash = hash_mix(0, look->frames[(vm->frame.size + vm->frame.pc) / sizeof(hash)]);
    for (size_t i = 0; i < 2; i++) {
        const uint64_t *frame = &look->frames[i * vm->frame.size / sizeof(hash)];
        hash = hash_mix(hash, frame[vm->frame.iseq / sizeof(hash)]);
        hash = hash_mix(hash, frame[vm->frame.self / sizeof(hash)]);
        hash = hash_mix(hash, frame[vm->frame.ep / sizeof(hash)]);
        hash = hash_mix(hash_mix(hash, look->envs[i][0]), look->envs[i][1]);
        hash = hash_mix(hash, look->envs[i][2] & CRUBY_FRAME_MASK);
    }
    return hash;
}

static uint64_t call_in_copy(const struct attempt *attempt, const struct stack_copy *copy,
                             uint64_t frame)
{
    struct look look;
    struct range ranges[RANGES_PER_LOOK];
    aim(attempt, copy, frame, &look, ranges);
    proc_read_ranges(0, &copy->memory, ranges + 1, RANGES_PER_LOOK - 1);
    return call_in(attempt->vm, &look);
}

static bool is_in_both_copies(const struct attempt *attempt, uint64_t frame)
{
    const struct stack_copy *copies = attempt->copies->copies;
    return call_in_copy(attempt, &copies[0], frame) == call_in_copy(attempt, &copies[1], frame);
}

/* Whether the frame stays on the stack, under the same caller, for several microseconds more. */
static bool lasts(const struct attempt *attempt, const struct stack_copy *copy, uint64_t frame)
{
    if (!is_in_both_copies(attempt, frame))
        return false;
    uint64_t call = call_in_copy(attempt, copy, frame);
    for (size_t done = 0; done < LOOKS; done += LOOKS_PER_READ) {
        struct look looks[LOOKS_PER_READ];
        struct range ranges[MAX_RANGES];
        for (size_t i = 0; i < LOOKS_PER_READ; i++)
            aim(attempt, copy, frame, &looks[i], &ranges[i * RANGES_PER_LOOK]);
        if (!proc_read_ranges(attempt->source->tid, attempt->source->ruby.memory, ranges,
                              MAX_RANGES))
            return false;
        for (size_t i = 0; i < LOOKS_PER_READ; i++)
            if (looks[i].cfp > frame || call_in(attempt->vm, &looks[i]) != call)
                return false;
    }
    return true;
}

static bool is_real(const struct attempt *attempt, const struct stack_copy *copy, uint64_t frame,
                    const struct frame_finding *finding)
{
    if (finding->verdict == FRAME_UNREADABLE)
        return false;
    if (finding->verdict == FRAME_LIKELY &&
        frame + attempt->vm->frame.size < attempt->copies->inner_end)
        return is_in_both_copies(attempt, frame);
    const struct stack_source *source = attempt->source;
    const struct vm_stack *stack = &attempt->copies->stack;
    struct frame_checker *checker = attempt->reader->checker;
    /* Up to 3.2 a frame is on the stack before it is written, and preemption may come then. */
    bool may_be_unwritten = frame == stack->cfp && !source->is_stopped &&
                            !ruby_version_at_least(source->ruby.vm->layout.version, 3, 3);
    if (!lasts(attempt, copy, frame))
        return false;
    if (may_be_unwritten)
        return finding->verdict != FRAME_CONTRADICTED &&
               !frame_may_be_stale(checker, source, copy, stack, frame);
    frame_checker_accept(checker, finding);
    return true;
}

/* Returns the innermost frame up to which all are real, given that `last` and those above are. */
static uint64_t follow(const struct attempt *attempt, const struct stack_copy *copy, uint64_t last)
{
    const struct vm_stack *stack = &attempt->copies->stack;
    while (last != stack->cfp) {
        uint64_t frame = last - attempt->vm->frame.size;
        struct frame_finding finding =
            frame_checker_run(attempt->reader->checker, attempt->source, copy, stack, &frame);
        if (finding.verdict != FRAME_SOUND && !is_real(attempt, copy, frame, &finding))
            return frame + attempt->vm->frame.size;
        last = frame;
    }
    return last;
}

static bool is_whole(const struct attempt *attempt)
{
    return attempt->last == attempt->copies->stack.cfp;
}

/* Where both copies are whole and differ, each is as likely to be right. */
static void choose_copy(struct attempt *attempt)
{
    struct stack_copies *copies = attempt->copies;
    size_t first = hash_mix(attempt->reader->readings++, 0) >> 63;
    attempt->best = &copies->copies[first];
    attempt->last = follow(attempt, attempt->best, attempt->best->frames.end);
    /* The values that were copied twice begin with those of the outermost of the inner frames. */
    if (is_whole(attempt) || attempt->last > copies->inner_end)
        return;
    uint64_t last = follow(attempt, &copies->copies[!first], copies->inner_end);
    if (last < attempt->last) {
        attempt->best = &copies->copies[!first];
        attempt->last = last;
    }
}

/* A hash of the frames from `last` outwards, but for where that one has got to. */
static uint64_t callers_of(const struct attempt *attempt, uint64_t last)
{
    const struct stack_copy *copy = attempt->best;
    uint64_t hash = 0, size = attempt->vm->frame.size;
    for (size_t i = 0; i < COMPARED_FRAMES && last + i * size < copy->frames.end; i++) {
        hash = hash_mix(hash, stack_copy_member(copy, last + i * size, attempt->vm->frame.iseq));
        hash =
            hash_mix(hash, i ? stack_copy_member(copy, last + i * size, attempt->vm->frame.pc) : 0);
    }
    return hash;
}

static bool has_same_callers(const struct attempt *later, const struct attempt *first)
{
    return later->copies->stack.cfp <= first->last &&
           callers_of(later, first->last) == callers_of(first, first->last);
}

/*
 * A reading fails because a call was brief. If any later one could take its place, the calls that
 * last would get the time of those that do not.
 */
static bool may_replace(const struct attempt *later, const struct attempt *first)
{
    return is_whole(later) && has_same_callers(later, first) &&
           (later->last == first->last ||
            !lasts(later, later->best, first->last - later->vm->frame.size));
}

bool stack_reader_read(struct stack_reader *reader, const struct stack_source *source,
                       struct stack_reading *reading)
{
    struct attempt chosen = {reader, source, &source->ruby.vm->walker,
                             .copies = &reader->copies[0]};
    enum copy_outcome outcome = stack_copies_take(chosen.copies, source);
    for (int i = 1; i < MAX_ATTEMPTS && outcome > COPY_EMPTY; i++)
        outcome = stack_copies_take(chosen.copies, source);
    *reading = (struct stack_reading){.memory = source->cached, .is_cut = outcome == COPY_OUTGROWN};
    if (outcome != COPY_TAKEN)
        return outcome != COPY_FAILED;
    choose_copy(&chosen);

    struct attempt later = chosen;
    later.copies = &reader->copies[1];
    for (int i = 1; i < MAX_ATTEMPTS && !is_whole(&chosen); i++) {
        if (stack_copies_take(later.copies, source) != COPY_TAKEN)
            continue;
        later.best = &later.copies->copies[0];
        if (!has_same_callers(&later, &chosen))
            break; /* the thread has returned from there */
        choose_copy(&later);
        if (may_replace(&later, &chosen))
            chosen = later;
    }
    *reading = (struct stack_reading){chosen.copies->stack, &chosen.best->memory,
                                      !is_whole(&chosen), stack_copies_differ(chosen.copies)};
    reading->stack.cfp = chosen.last;
    return true;
}
