#include "ruby/frame_check.h"

#include "hash.h"
#include "ruby/call_site.h"
#include "ruby/objects.h"
#include "ruby/threads.h"

#define ANSWER_SLOTS 65536
#define HEAP_ENV_SLOTS 512
#define MAX_ENV_HOPS 128

/* A frame with so many sound ones within it is not being replaced. */
#define SETTLED_FRAMES 8UL

/* A lookup misses the CPU's caches, so most of a stack is recognised in groups, each with a few of
 * its callers. */
#define GROUP_FRAMES 12UL
#define GROUP_CALLERS 2UL

/* vm_core.h: a block handler with this bit points at `self` in the frame that made it. */
#define HANDLER_IS_CAPTURED 1
#define POINTER_TAGS 3ULL

/* method.h: the name under which a method entry was called follows its definition. */
#define CME_CALLED_AFTER_DEF 8
#define METHOD_IVAR 3 /* the last of the types that only ever push their own frame */

/* ep[-2], ep[-1] and ep[0]. */
struct env_words {
    uint64_t me;
    uint64_t previous; /* in a method's own, its block handler */
    uint64_t flags;
};

struct frame_checker {
    uint32_t answers[ANSWER_SLOTS]; /* half of the hash of each question whose answer is yes */
    struct {
        uint64_t key;
        struct env_words words;
    } heap_envs[HEAP_ENV_SLOTS];
};

struct check {
    struct frame_checker *checker;
    const struct stack_copy *copy;
    const struct vm_stack *stack;
    const struct vm *vm;
    struct ruby ruby; /* through the copy */
    uint64_t seed;
};

struct control_frame {
    uint64_t address, pc, iseq, self, ep;
    struct env_words env;
    uint64_t kind;
    uint64_t code; /* what runs in it: an iseq, the entry of a C method, or else only its kind */
    uint64_t site; /* a hash of that, and of the nearest place in Ruby code from here outwards */
};

enum question {
    IS_OF_METHOD,
    CALLS,
    YIELDS,
    PASSES_BLOCK,
    ARE_SOUND,
};

struct frame_checker *frame_checker_create(void)
{
    return xcalloc(1, sizeof(struct frame_checker));
}

void frame_checker_destroy(struct frame_checker *checker)
{
    free(checker);
}

static uint64_t ask(const struct check *check, enum question question, uint64_t of, uint64_t about)
{
    return hash_mix(hash_mix(check->seed + question, of), about) | 1ULL << 63;
}

static bool is_known(const struct check *check, uint64_t question)
{
    return check->checker->answers[question % ANSWER_SLOTS] == question >> 32;
}

static void remember(struct frame_checker *checker, uint64_t question)
{
    if (question)
        checker->answers[question % ANSWER_SLOTS] = (uint32_t)(question >> 32);
}

static bool settle(const struct check *check, uint64_t question, bool answer)
{
    remember(check->checker, answer ? question : 0);
    return answer;
}

void frame_checker_accept(struct frame_checker *checker, const struct frame_finding *finding)
{
    for (size_t i = 0; i < ARRAY_SIZE(finding->open_questions); i++)
        remember(checker, finding->open_questions[i]);
}

static bool is_on_stack(const struct check *check, uint64_t ep)
{
    return ep >= check->stack->start && ep < check->stack->end;
}

/* One on the heap is read once for each frame that uses it: `user` tells those apart. */
static bool read_env(const struct check *check, uint64_t ep, uint64_t user, struct env_words *env)
{
    uint64_t address = ep - offsetof(struct env_words, flags);
    if (is_on_stack(check, ep)) {
        const void *copied = stack_part_at(&check->copy->values, address, sizeof(*env));
        if (copied)
            memcpy(env, copied, sizeof(*env));
        else if (ep >= check->copy->values.start ||
                 !memory_read(check->ruby.memory, address, env, sizeof(*env)))
            return false;
        return env->flags & 1;
    }
    uint64_t key = hash_mix(hash_mix(check->seed, user), ep);
    __auto_type slot = &check->checker->heap_envs[key % HEAP_ENV_SLOTS];
    if (slot->key != key)
        slot->key = memory_read(check->ruby.memory, address, &slot->words, sizeof(*env)) &&
                            slot->words.flags & 1
                        ? key
                        : 0;
    *env = slot->words;
    return slot->key;
}

static bool read_outer_env(const struct check *check, const struct control_frame *frame,
                           struct env_words *env)
{
    return !(env->flags & CRUBY_ENV_LOCAL) &&
           read_env(check, env->previous & ~POINTER_TAGS, hash_pair(frame->iseq, frame->self), env);
}

static bool has_iseq(const struct control_frame *frame)
{
    return frame->pc && frame->code == frame->iseq;
}

static bool read_frame(const struct check *check, uint64_t address, uint64_t outer_site,
                       struct control_frame *frame)
{
    const struct stack_copy *copy = check->copy;
    frame->address = address;
    frame->pc = stack_copy_member(copy, address, check->vm->frame.pc);
    frame->iseq = stack_copy_member(copy, address, check->vm->frame.iseq);
    frame->self = stack_copy_member(copy, address, check->vm->frame.self);
    frame->ep = stack_copy_member(copy, address, check->vm->frame.ep);
    if (!read_env(check, frame->ep, hash_pair(frame->iseq, frame->self), &frame->env))
        return false;
    uint64_t kind = frame->kind = frame->env.flags & CRUBY_FRAME_MASK;
    frame->code = kind == CRUBY_FRAME_CFUNC                                ? frame->env.me
                  : kind == CRUBY_FRAME_IFUNC || kind == CRUBY_FRAME_DUMMY ? kind
                  : kind == CRUBY_FRAME_TOP && !frame->pc                  ? kind
                                                                           : frame->iseq;
    frame->site = hash_pair(frame->code, has_iseq(frame) ? frame->pc : outer_site);
    return true;
}

/* Finds the entry that the walker will, which may be zero. False if an environment is torn. */
static bool find_entry(const struct check *check, const struct control_frame *frame,
                       uint64_t *entry)
{
    struct env_words env = frame->env;
    *entry = 0;
    for (int hop = 0; hop < MAX_ENV_HOPS; hop++) {
        uint64_t me = ruby_is_imemo(&check->ruby, env.me, CRUBY_IMEMO_SVAR)
                          ? ruby_member(&check->ruby, env.me, MEMBER_SVAR_CME)
                          : env.me;
        if (ruby_is_imemo(&check->ruby, me, CRUBY_IMEMO_CME)) {
            *entry = me;
            return true;
        }
        if (me && !ruby_is_imemo(&check->ruby, me, CRUBY_IMEMO_CREF))
            return false;
        if (env.flags & CRUBY_ENV_LOCAL)
            break;
        if (!read_outer_env(check, frame, &env))
            return false;
    }
    return true;
}

/* A word that decides what find_entry() gives, and that takes no read of the process. */
static uint64_t origin_of(const struct check *check, const struct control_frame *frame)
{
    struct env_words env = frame->env;
    for (int hop = 0; hop < MAX_ENV_HOPS && !env.me && !(env.flags & CRUBY_ENV_LOCAL); hop++) {
        uint64_t previous = env.previous & ~POINTER_TAGS;
        if (!is_on_stack(check, previous) || !read_outer_env(check, frame, &env))
            return previous;
    }
    return env.me;
}

static uint64_t definition_of(const struct check *check, uint64_t entry)
{
    return entry ? ruby_member(&check->ruby, entry, MEMBER_CME_DEF) : 0;
}

static uint64_t proc_code(const struct check *check, uint64_t proc)
{
    return ruby_member(&check->ruby, ruby_data_of(&check->ruby, proc), MEMBER_BLOCK_ISEQ);
}

static uint64_t body_member(const struct check *check, uint64_t iseq, enum member_id member)
{
    return ruby_member(&check->ruby, ruby_member(&check->ruby, iseq, MEMBER_ISEQ_BODY), member);
}

static bool lies_within(const struct check *check, uint64_t iseq, uint64_t outer)
{
    for (int hop = 0; iseq && iseq != outer && hop < MAX_ENV_HOPS; hop++)
        iseq = body_member(check, iseq, MEMBER_BODY_PARENT);
    return outer && iseq == outer;
}

/* The control frame has the code and the environment has the method, and they are copied apart. */
static enum frame_verdict examine_parts(const struct check *check,
                                        const struct control_frame *frame)
{
    const struct ruby *ruby = &check->ruby;
    if (frame->kind == CRUBY_FRAME_CFUNC)
        return ruby_is_imemo(ruby, frame->env.me, CRUBY_IMEMO_CME) ? FRAME_SOUND
                                                                   : FRAME_CONTRADICTED;
    if (!ruby_is_imemo(ruby, frame->iseq, CRUBY_IMEMO_ISEQ))
        return FRAME_CONTRADICTED;
    bool is_method = body_member(check, frame->iseq, MEMBER_BODY_TYPE) == CRUBY_ISEQ_METHOD;
    if (is_method != (frame->kind == CRUBY_FRAME_METHOD))
        return FRAME_CONTRADICTED;
    uint64_t entry;
    if (!find_entry(check, frame, &entry))
        return FRAME_UNREADABLE;
    uint64_t definition = definition_of(check, entry);
    uint64_t home = body_member(check, frame->iseq, MEMBER_BODY_LOCAL);
    bool matches;
    if (!definition)
        matches = body_member(check, home, MEMBER_BODY_TYPE) != CRUBY_ISEQ_METHOD;
    else if (ruby_member(ruby, definition, MEMBER_DEF_TYPE) == CRUBY_METHOD_BMETHOD)
        matches = lies_within(check, frame->iseq,
                              proc_code(check, ruby_member(ruby, definition, MEMBER_DEF_PROC)));
    else
        matches = ruby_member(ruby, definition, MEMBER_DEF_FUNCTION) == home;
    return matches ? FRAME_SOUND : is_method ? FRAME_CONTRADICTED : FRAME_DOUBTFUL;
}

static enum frame_verdict check_parts(const struct check *check, const struct control_frame *frame,
                                      uint64_t *question)
{
    if (frame->code == frame->kind)
        return FRAME_SOUND; /* it is hidden */
    *question =
        ask(check, IS_OF_METHOD, hash_pair(frame->code, frame->kind), origin_of(check, frame));
    if (is_known(check, *question))
        return FRAME_SOUND;
    enum frame_verdict verdict = examine_parts(check, frame);
    settle(check, *question, verdict == FRAME_SOUND);
    return verdict;
}

/* JIT code leaves the program counter of an earlier frame in a new one, until its first call. */
static bool read_site(const struct check *check, const struct control_frame *frame,
                      struct call_site *site)
{
    return ruby_iseq_has_pc(&check->ruby, frame->iseq, frame->pc) &&
           ruby_read_call_site(&check->ruby, frame->pc, site);
}

static uint64_t handler_of(const struct check *check, const struct control_frame *frame)
{
    struct env_words env = frame->env;
    for (int hop = 0; hop < MAX_ENV_HOPS && read_outer_env(check, frame, &env); hop++)
        continue;
    return env.flags & CRUBY_ENV_LOCAL ? env.previous : 0;
}

static bool yields(const struct check *check, const struct control_frame *caller)
{
    struct call_site site;
    uint64_t question = ask(check, YIELDS, caller->site, 0);
    return !has_iseq(caller) || is_known(check, question) ||
           settle(check, question, read_site(check, caller, &site) && !site.name);
}

/* Whether the frame at `maker` is in the call to which it passed this block. */
static bool passes_block(const struct check *check, uint64_t maker,
                         const struct control_frame *block)
{
    const struct vm *vm = check->vm;
    uint64_t captured = maker + vm->frame.self;
    uint64_t ep = stack_copy_member(check->copy, captured, CRUBY_BLOCK_EP_WORD * sizeof(ep));
    uint64_t code = stack_copy_member(check->copy, captured, CRUBY_BLOCK_CODE_WORD * sizeof(ep));
    if (maker <= block->address || ep != (block->env.previous & ~POINTER_TAGS) ||
        code != block->iseq)
        return false;
    struct call_site site;
    uint64_t pc = stack_copy_member(check->copy, maker, vm->frame.pc);
    uint64_t question = ask(check, PASSES_BLOCK, pc, code);
    return block->kind == CRUBY_FRAME_IFUNC || is_known(check, question) ||
           settle(check, question,
                  ruby_read_call_site(&check->ruby, pc, &site) && site.block == code);
}

static bool is_given_block(const struct check *check, const struct control_frame *caller,
                           const struct control_frame *block, uint64_t handler)
{
    return handler & HANDLER_IS_CAPTURED &&
           passes_block(check, (handler & ~POINTER_TAGS) - check->vm->frame.self, block) &&
           yields(check, caller);
}

/* Class#new calls a method of an object whose class is its own receiver. */
static bool initializes(const struct check *check, const struct control_frame *caller,
                        const struct control_frame *callee)
{
    return ruby_is_object(callee->self) && callee->self != caller->self &&
           memory_word(check->ruby.memory, callee->self + sizeof(uint64_t)) == caller->self;
}

static enum frame_verdict examine_send(const struct check *check,
                                       const struct control_frame *caller,
                                       const struct control_frame *callee)
{
    const struct ruby *ruby = &check->ruby;
    struct call_site site;
    uint64_t entry;
    uint64_t definition = find_entry(check, callee, &entry) ? definition_of(check, entry) : 0;
    if (!definition || !read_site(check, caller, &site))
        return FRAME_DOUBTFUL;
    uint64_t cached = definition_of(check, site.entry);
    if (cached == definition)
        return FRAME_SOUND;
    uint64_t called = memory_word(ruby->memory, entry + check->vm->cme.def + CME_CALLED_AFTER_DEF);
    if (site.name == called || site.name == ruby_member(ruby, definition, MEMBER_DEF_NAME))
        return cached ? FRAME_LIKELY : FRAME_SOUND;
    bool is_plain = cached && ruby_member(ruby, cached, MEMBER_DEF_TYPE) <= METHOD_IVAR;
    return is_plain && !(callee->env.flags & CRUBY_FRAME_FINISH) ? FRAME_CONTRADICTED
                                                                 : FRAME_DOUBTFUL;
}

static enum frame_verdict check_call(const struct check *check, const struct control_frame *caller,
                                     const struct control_frame *callee, uint64_t *question)
{
    uint64_t previous = callee->env.previous & ~POINTER_TAGS;
    if (callee->kind == CRUBY_FRAME_RESCUE && previous == caller->ep)
        return FRAME_SOUND;
    bool is_block = callee->kind == CRUBY_FRAME_BLOCK || callee->kind == CRUBY_FRAME_IFUNC;
    uint64_t handler = is_block ? handler_of(check, caller) : 0;
    if (is_block && is_given_block(check, caller, callee, handler))
        return FRAME_SOUND;
    /* Which block that is depends on the frames between, so nothing can be remembered of it. */
    if (is_block && is_on_stack(check, previous))
        return FRAME_DOUBTFUL;

    *question = ask(check, CALLS, caller->site, callee->code);
    if (is_known(check, *question))
        return FRAME_SOUND;
    /* This evidence is from the copy itself, whose innermost frames may be of different moments. */
    if (is_block ? proc_code(check, handler) == callee->iseq && yields(check, caller)
                 : !has_iseq(caller) && initializes(check, caller, callee)) {
        settle(check, *question,
               callee->address - check->stack->cfp >= SETTLED_FRAMES * check->vm->frame.size);
        return FRAME_SOUND;
    }
    if (!has_iseq(caller))
        return FRAME_DOUBTFUL;
    /* Only a block that is a method's body has a method entry of its own. */
    if (is_block && !ruby_is_imemo(&check->ruby, callee->env.me, CRUBY_IMEMO_CME))
        return FRAME_DOUBTFUL;
    enum frame_verdict verdict = examine_send(check, caller, callee);
    settle(check, *question, verdict == FRAME_SOUND);
    return verdict;
}

static struct frame_finding check_frame(const struct check *check,
                                        const struct control_frame *caller,
                                        const struct control_frame *callee)
{
    struct frame_finding finding = {0};
    finding.verdict = check_parts(check, callee, &finding.open_questions[0]);
    if (finding.verdict == FRAME_SOUND && caller)
        finding.verdict = check_call(check, caller, callee, &finding.open_questions[1]);
    return finding;
}

/* Reads the caller of the frame at `address`, whose site may depend on those further out. */
static bool read_caller(const struct check *check, uint64_t address, struct control_frame *caller)
{
    uint64_t size = check->vm->frame.size, outer = address + size, site = 0;
    while (outer + size < check->copy->frames.end && read_frame(check, outer, 0, caller) &&
           !has_iseq(caller))
        outer += size;
    for (; outer > address; outer -= size, site = caller->site)
        if (outer >= check->copy->frames.end || !read_frame(check, outer, site, caller))
            return false;
    return true;
}

static struct check begin_check(struct frame_checker *checker, const struct stack_source *source,
                                const struct stack_copy *copy, const struct vm_stack *stack)
{
    const struct ruby_vm *vm = source->ruby.vm;
    return (struct check){checker, copy, stack, &vm->walker, {vm, &copy->memory}, source->serial};
}

/* A Ruby frame's program counter is then at either end of its code. A C method's has none. */
bool frame_may_be_stale(struct frame_checker *checker, const struct stack_source *source,
                        const struct stack_copy *copy, const struct vm_stack *stack, uint64_t frame)
{
    const struct check check = begin_check(checker, source, copy, stack);
    struct control_frame caller, callee;
    if (!read_caller(&check, frame, &caller) || !read_frame(&check, frame, 0, &callee))
        return false;
    if (has_iseq(&callee))
        return !ruby_iseq_has_pc(&check.ruby, callee.iseq, callee.pc) ||
               !ruby_iseq_has_pc(&check.ruby, callee.iseq, callee.pc + sizeof(callee.pc));
    return callee.kind == CRUBY_FRAME_CFUNC && has_iseq(&caller);
}

static struct frame_finding check_frames(const struct check *check, uint64_t *frame, uint64_t last)
{
    struct control_frame caller = {0}, callee;
    for (bool has_caller = read_caller(check, *frame, &caller);; *frame -= check->vm->frame.size) {
        if (!read_frame(check, *frame, has_caller ? caller.site : 0, &callee))
            return (struct frame_finding){.verdict = FRAME_UNREADABLE};
        struct frame_finding finding = check_frame(check, has_caller ? &caller : NULL, &callee);
        if (finding.verdict != FRAME_SOUND || *frame == last)
            return finding;
        caller = callee;
        has_caller = true;
    }
}

/* An environment on the heap is no part of it: that is not copied, and so cannot be of another
 * moment. */
static uint64_t ask_of_group(const struct check *check, uint64_t innermost)
{
    const struct stack_copy *copy = check->copy;
    const struct vm *vm = check->vm;
    uint64_t hash = 0, frame = innermost;
    for (size_t i = 0; i < GROUP_FRAMES + GROUP_CALLERS; i++, frame += vm->frame.size) {
        struct env_words env = {0};
        uint64_t ep = stack_copy_member(copy, frame, vm->frame.ep);
        const void *copied =
            stack_part_at(&copy->values, ep - offsetof(struct env_words, flags), sizeof(env));
        if (copied)
            memcpy(&env, copied, sizeof(env));
        uint64_t kind = env.flags & CRUBY_FRAME_MASK;
        uint64_t code = kind == CRUBY_FRAME_CFUNC || kind == CRUBY_FRAME_IFUNC
                            ? 0
                            : hash_pair(stack_copy_member(copy, frame, vm->frame.pc),
                                        stack_copy_member(copy, frame, vm->frame.iseq));
        hash = hash_mix(hash ^ (code + kind), env.me);
    }
    return ask(check, ARE_SOUND, hash, 0);
}

struct frame_finding frame_checker_run(struct frame_checker *checker,
                                       const struct stack_source *source,
                                       const struct stack_copy *copy, const struct vm_stack *stack,
                                       uint64_t *frame)
{
    const struct check check = begin_check(checker, source, copy, stack);
    uint64_t size = check.vm->frame.size, group_size = GROUP_FRAMES * size;
    for (;; *frame -= size) {
        uint64_t passed = (copy->frames.end - size - *frame) % group_size;
        uint64_t last = *frame + passed + size - group_size;
        if (last < stack->cfp + SETTLED_FRAMES * size)
            return check_frames(&check, frame, stack->cfp);
        uint64_t question = passed ? 0 : ask_of_group(&check, last);
        if (question && is_known(&check, question)) {
            *frame = last;
            continue;
        }
        struct frame_finding finding = check_frames(&check, frame, last);
        if (finding.verdict != FRAME_SOUND)
            return finding;
        remember(checker, question);
    }
}
