#include "ruby/names.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/vec.h"
#include "ruby/check.h"
#include "ruby/classes.h"

/*
 * A large Rails application fills about a third of this. Only a program that keeps making code
 * gets past it, and then all is forgotten and named again as it is met.
 */
#define MAX_FAMILY_BYTES (12 << 20)

/* A family that is larger starts afresh when a third of its methods have not been met for this
 * long. */
#define SMALL_FAMILY_BYTES (1 << 20)
#define IDLE_NS (120 * NS_PER_S)

struct ruby_family {
    struct ruby_vm vm;
    size_t members;
    uint64_t epoch;
    uint64_t aged_ns;
    size_t bytes;
    VEC(struct ruby_method *) methods;
    struct map latest; /* by id */
};

void ruby_names_init(struct ruby_names *names, const struct ruby_vm *vm)
{
    *names = (struct ruby_names){.family = xcalloc(1, sizeof(*names->family))};
    names->family->vm = *vm;
    names->family->members = 1;
}

void ruby_names_init_fork(struct ruby_names *names, const struct ruby_names *parent)
{
    *names = (struct ruby_names){.family = parent->family};
    names->family->members++;
}

static void forget_methods(struct ruby_family *family)
{
    vec_for_each (method, &family->methods)
        ruby_method_destroy(*method);
    vec_deinit(&family->methods);
    map_deinit(&family->latest);
    family->bytes = 0;
    family->epoch++;
}

void ruby_names_deinit(struct ruby_names *names)
{
    if (names->family && !--names->family->members) {
        forget_methods(names->family);
        free(names->family);
    }
    map_deinit(&names->own);
    *names = (struct ruby_names){0};
}

size_t ruby_names_bytes(const struct ruby_names *names)
{
    const struct ruby_family *family = names->family;
    return family ? family->bytes / family->members + names->own.capacity * sizeof(struct map_slot)
                  : 0;
}

void ruby_names_forget(struct ruby_names *names)
{
    forget_methods(names->family);
    map_deinit(&names->own);
}

void ruby_names_age(struct ruby_names *names, uint64_t now_ns)
{
    struct ruby_family *family = names->family;
    if (!family || now_ns - family->aged_ns < IDLE_NS)
        return;
    family->aged_ns = now_ns;
    size_t idle = 0;
    vec_for_each (method, &family->methods) {
        idle += !(*method)->was_met;
        (*method)->was_met = false;
    }
    if (family->bytes > SMALL_FAMILY_BYTES && idle >= family->methods.count / 3)
        ruby_names_forget(names);
}

const struct ruby_vm *ruby_names_vm(const struct ruby_names *names)
{
    return &names->family->vm;
}

/*
 * Forks allocate alike, so two of them can give one id to methods that differ only in their class's
 * name, which the id leaves out. A process that has gone can no longer say otherwise.
 */
static bool may_share(struct ruby_names *names, const struct ruby *ruby,
                      const struct ruby_method *method, uint64_t now_ns)
{
    if (!method->owner)
        return true;
    uint64_t question =
        hash_bytes(hash_pair(now_ns, method->owner), method->qualifier, strlen(method->qualifier));
    if (question == names->last_shared)
        return true;
    AUTO_FREE char *qualifier = ruby_qualifier(ruby, method->owner);
    if (qualifier && !text_equal(qualifier, method->qualifier))
        return false;
    names->last_shared = question;
    return true;
}

static struct ruby_method *read_method(struct ruby_family *family, const struct ruby *ruby,
                                       const struct raw_frame *frame)
{
    struct ruby_method *method = ruby_method_create(ruby, frame);
    if (method && frame->iseq && !family->vm.frames_checked) {
        family->vm.frames_checked = ruby_frame_fits(ruby, frame, method);
        if (!family->vm.frames_checked)
            ruby_method_destroy(STEAL(method));
    }
    return method;
}

void ruby_names_prefetch(const struct ruby_names *names, const struct raw_frame *frames,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        map_prefetch(&names->own, frames[i].method);
    for (size_t i = 0; i < count; i++) {
        const struct ruby_method *method = map_get(&names->own, frames[i].method);
        if (method) {
            __builtin_prefetch(&method->memo);
            __builtin_prefetch(&method->c_function);
        }
    }
}

struct ruby_method *ruby_names_find(struct ruby_names *names, const struct memory *memory,
                                    const struct raw_frame *frame, uint64_t now_ns)
{
    struct ruby_family *family = names->family;
    if (family->bytes > MAX_FAMILY_BYTES)
        forget_methods(family);
    if (names->epoch != family->epoch) {
        map_deinit(&names->own);
        names->epoch = family->epoch;
    }
    struct ruby_method *method = map_get(&names->own, frame->method);
    if (method) {
        method->was_met = true;
        return method;
    }

    const struct ruby ruby = {&family->vm, memory};
    method = map_get(&family->latest, frame->method);
    if (!method || !may_share(names, &ruby, method, now_ns)) {
        method = read_method(family, &ruby, frame);
        if (!method)
            return NULL;
        vec_push(&family->methods, method);
        map_put(&family->latest, frame->method, method);
        family->bytes += ruby_method_bytes(method);
    }
    method->was_met = true;
    map_put(&names->own, frame->method, method);
    return method;
}
