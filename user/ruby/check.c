#include "ruby/check.h"

#include "arch_tls.h"
#include "base/memory_cache.h"
#include "base/text.h"
#include "ruby/classes.h"
#include "ruby/method.h"
#include "ruby/objects.h"
#include "ruby/private.h"
#include "ruby/stack.h"

/* How far a patch release may have moved a member of rb_vm_t. */
#define MAX_SHIFT 256

/* The process runs on meanwhile, so what it changes is read until it makes sense. */
#define ATTEMPTS 20

/* Each of the known classes has it. */
#define KNOWN_METHOD "numerator"

#define MAX_METHODS 1024
#define ROOT_FRAMES 8

struct check {
    struct ruby_vm *vm;
    struct ruby ruby;
    uint64_t class;
    const char *class_name;
};

/* Tries a member where the layout has it, then ever further away. */
static bool settle(struct check *check, enum member_id id, bool (*fits)(struct check *check))
{
    struct member *member = &check->vm->layout.members[id];
    int64_t given = member->offset;
    for (int64_t shift = 0; shift <= MAX_SHIFT; shift = shift > 0 ? -shift : 8 - shift) {
        member->offset = (uint32_t)(given + shift);
        if (given + shift >= 0 && fits(check))
            return true;
        if (!member->present)
            break;
    }
    member->offset = (uint32_t)given;
    return false;
}

static bool qualifies_as(const struct check *check, uint64_t owner, char separator)
{
    AUTO_FREE char *qualifier = ruby_qualifier(&check->ruby, owner);
    AUTO_FREE char *expected = xasprintf("%s%c", check->class_name, separator);
    return text_equal(qualifier, expected);
}

static bool class_names_fit(struct check *check)
{
    const struct ruby *ruby = &check->ruby;
    uint64_t singleton = memory_word(ruby->memory, check->class + sizeof(uint64_t));
    if (ruby_names_are_ivars(&check->vm->layout)) {
        check->vm->walker.classpath_id =
            (uint32_t)ruby_class_ivar_id(ruby, check->class, "__classpath__");
        check->vm->walker.attached_id =
            (uint32_t)ruby_class_ivar_id(ruby, singleton, "__attached__");
    }
    return qualifies_as(check, check->class, '#') && qualifies_as(check, singleton, '.');
}

/* In the 4.1 preview, a table's values are followed by its keys. */
static struct id_table_item read_item(const struct ruby *ruby, const struct id_table *table,
                                      size_t index)
{
    struct id_table_item item = {0};
    if (ruby_id_tables_have_items(&ruby->vm->layout)) {
        memory_read(ruby->memory, table->items + index * sizeof(item), &item, sizeof(item));
        return item;
    }
    uint64_t keys = table->items + (size_t)table->capacity * sizeof(item.value);
    item.value = memory_word(ruby->memory, table->items + index * sizeof(item.value));
    memory_read(ruby->memory, keys + index * sizeof(item.serial), &item.serial,
                sizeof(item.serial));
    return item;
}

/* A release may have changed 4.1's symbol table, so there not just any name will do. */
static bool is_method_name(const struct check *check, const char *name)
{
    return check->vm->walker.ids.size ? text_equal(name, KNOWN_METHOD) : name && *name;
}

/* A method entry must lead back to the class and to the name under which the class keeps it. */
static bool method_entries_fit(const struct check *check)
{
    const struct ruby *ruby = &check->ruby;
    struct id_table table;
    memory_read(ruby->memory, ruby_class_methods(ruby, check->class), &table, sizeof(table));
    for (int32_t i = 0; i < table.capacity && i < MAX_METHODS; i++) {
        struct id_table_item item = read_item(ruby, &table, (size_t)i);
        if (!item.serial || !ruby_is_imemo(ruby, item.value, CRUBY_IMEMO_CME) ||
            ruby_member(ruby, item.value, MEMBER_CME_OWNER) != check->class)
            continue;
        uint64_t id =
            ruby_member(ruby, ruby_member(ruby, item.value, MEMBER_CME_DEF), MEMBER_DEF_NAME);
        AUTO_FREE char *name =
            ruby_id_serial(ruby, id) == item.serial ? ruby_id_name(ruby, id) : NULL;
        if (is_method_name(check, name))
            return true;
    }
    return false;
}

static bool check_class(struct check *check, const struct known_class *known, struct error *err)
{
    check->class = memory_word(check->ruby.memory, known->variable);
    check->class_name = known->name;
    if (!settle(check, MEMBER_VM_SHAPES, class_names_fit))
        return fail(err, "the class %s does not have that name", known->name);
    return method_entries_fit(check) ||
           fail(err, "the methods of %s do not lead back to it", known->name);
}

static uint64_t main_thread(const struct check *check)
{
    return ruby_member(&check->ruby, check->vm->address, MEMBER_VM_MAIN_THREAD);
}

static bool main_thread_fits(struct check *check)
{
    uint64_t thread = main_thread(check);
    uint64_t ec = ruby_member(&check->ruby, thread, MEMBER_THREAD_EC);
    return thread && ruby_member(&check->ruby, ec, MEMBER_EC_THREAD) == thread;
}

static bool is_in_ring(const struct memory *memory, uint64_t node)
{
    uint64_t next = memory_word(memory, node);
    return next != node && memory_word(memory, next + sizeof(uint64_t)) == node;
}

/* A struct pthread begins with a pointer to itself, except in glibc on arm64. */
static bool is_pthread(const struct memory *memory, uint64_t pthread)
{
    return pthread && (memory_word(memory, pthread) == pthread ||
                       is_in_ring(memory, pthread + PTHREAD_NODE_GLIBC));
}

/* Up to 2.7, threads are found along their ring, by their pthread_t. */
static bool thread_ring_fits(const struct check *check)
{
    const struct ruby *ruby = &check->ruby;
    uint64_t node = main_thread(check) + layout_offset(&check->vm->layout, MEMBER_THREAD_NODE);
    return is_pthread(ruby->memory, ruby_member(ruby, main_thread(check), MEMBER_THREAD_PTHREAD)) &&
           is_in_ring(ruby->memory, node);
}

/* Every stack begins with a dummy frame. */
static bool stack_base_fits(const struct check *check, uint64_t ec)
{
    const struct ruby *ruby = &check->ruby;
    uint64_t frame_size = check->vm->walker.frame.size;
    uint64_t start = ruby_member(ruby, ec, MEMBER_EC_STACK);
    uint64_t end = start + sizeof(uint64_t) * ruby_member(ruby, ec, MEMBER_EC_STACK_SIZE);
    uint64_t cfp = ruby_member(ruby, ec, MEMBER_EC_CFP);
    uint64_t flags = memory_word(ruby->memory, ruby_member(ruby, end - frame_size, MEMBER_CFP_EP));
    return start < cfp && cfp < end && (end - cfp) % frame_size == 0 &&
           (flags & CRUBY_FRAME_MASK) == CRUBY_FRAME_DUMMY;
}

/* The two are neighbours, and both Strings. Only a built-in file goes by its path. */
static bool path_and_label_differ(const struct ruby_method *method)
{
    return !text_equal(method->path, method->label) || text_starts_with(method->path, "<internal:");
}

bool ruby_frame_fits(const struct ruby *ruby, const struct raw_frame *frame,
                     const struct ruby_method *method)
{
    uint64_t body = ruby_member(ruby, frame->iseq, MEMBER_ISEQ_BODY);
    return lines_cover(&method->lines, frame->pc & ~(uint64_t)RAW_FRAME_FLAGS) &&
           path_and_label_differ(method) &&
           ruby_member(ruby, body, MEMBER_BODY_PARENT) != frame->iseq;
}

/* Only the outermost frames stand still for long enough. */
static bool check_first_frame(const struct ruby *ruby, bool *saw_one, struct error *err)
{
    uint64_t thread = ruby_member(ruby, ruby->vm->address, MEMBER_VM_MAIN_THREAD);
    raw_frames frames = {0};
    bool fit =
        ruby_read_stack(ruby, ruby_member(ruby, thread, MEMBER_THREAD_EC), ROOT_FRAMES, &frames);
    for (size_t i = 0; fit && !*saw_one && i < frames.count; i++) {
        const struct raw_frame *frame = &frames.items[i];
        struct ruby_method *method = ruby_method_create(ruby, frame);
        fit = method && (!frame->iseq || ruby_frame_fits(ruby, frame, method));
        *saw_one = fit && frame->iseq;
        ruby_method_destroy(method);
    }
    vec_deinit(&frames);
    return fit || fail(err, "the main thread's first frame has no name, file or line");
}

bool ruby_check_frames(const struct ruby_vm *vm, const struct memory *memory, struct error *err)
{
    bool saw_one = false;
    for (size_t attempt = 0; attempt < ATTEMPTS; attempt++)
        if (check_first_frame(&(struct ruby){vm, memory}, &saw_one, err))
            return true;
    return false;
}

static bool check_stack(struct check *check, struct error *err)
{
    if (!settle(check, MEMBER_VM_MAIN_THREAD, main_thread_fits))
        return fail(err, "the main thread and its execution context do not lead to each other");
    if (check->vm->walker.ec_source == EC_IN_GLOBAL && !thread_ring_fits(check))
        return fail(err, "the main thread is not in the ring of living threads");
    uint64_t ec = ruby_member(&check->ruby, main_thread(check), MEMBER_THREAD_EC);
    if (!stack_base_fits(check, ec))
        return fail(err, "the main thread's stack does not begin with a dummy frame");
    return check_first_frame(&check->ruby, &check->vm->frames_checked, err);
}

static bool thread_name_fits(const struct check *check)
{
    uint64_t name = ruby_member(&check->ruby, main_thread(check), MEMBER_THREAD_NAME);
    return name == check->vm->layout.constants[CONSTANT_NIL] ||
           (ruby_object_flags(&check->ruby, name) & CRUBY_TYPE_MASK) == CRUBY_T_STRING;
}

bool ruby_check(struct ruby_vm *vm, const struct memory *memory, const struct known_class *classes,
                size_t class_count, struct error *err)
{
    struct memory_cache cache;
    struct check check = {.vm = vm, .ruby = {vm, &cache.memory}};
    bool passed = false;
    for (size_t attempt = 0; !passed && attempt < ATTEMPTS; attempt++) {
        memory_cache_init(&cache, memory);
        passed =
            check_class(&check, &classes[attempt % class_count], err) && check_stack(&check, err);
    }
    vm->walker.main_thread = vm->address + layout_offset(&vm->layout, MEMBER_VM_MAIN_THREAD);
    if (!thread_name_fits(&check))
        vm->walker.thread.name = 0;
    return passed;
}
