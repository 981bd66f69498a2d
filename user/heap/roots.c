#include "heap/roots.h"

#include "base/text.h"
#include "cruby_tables.h"
#include "ruby/class_names.h"
#include "ruby/classes.h"
#include "ruby/closures.h"
#include "ruby/static_tables.h"
#include "ruby/threads.h"
#include "ruby/typed_data.h"
#include "ruby/variables.h"

/* The process runs on meanwhile, so what it changes is read until it makes sense. */
#define ATTEMPTS 20

struct roots {
    struct search *search;
    struct scan *scan;
    const struct ruby *ruby;
    const char *owner;    /* of the variables and constants that are being listed */
    const char *unnamed;  /* the root of the references that have no name of their own */
    address_list modules; /* that have names */
    uint64_t iseq;        /* of the frame that is being listed */
    bool only_main;       /* whether other frames than a script's own are passed over */
};

static void hold(struct roots *roots, const char *name, uint64_t value)
{
    struct slot slot;
    if (search_is_new(roots->search, value, &slot))
        search_hold(roots->search, path_tree_root(&roots->search->paths, name), slot);
}

static uint64_t frame_body(const struct roots *roots)
{
    return ruby_member(roots->ruby, roots->iseq, MEMBER_ISEQ_BODY);
}

/* Such as "local jobs in run (worker.rb)". It has no line, which an edit would change. */
static char *name_in_frame(const struct roots *roots, const char *what, const char *name)
{
    const struct ruby *ruby = roots->ruby;
    uint64_t paths = ruby_member(ruby, frame_body(roots), MEMBER_BODY_PATH);
    AUTO_FREE char *path = ruby_string(ruby, ruby_array_item(ruby, paths, 0) ?: paths);
    AUTO_FREE char *label =
        ruby_string(ruby, ruby_member(ruby, frame_body(roots), MEMBER_BODY_LABEL));
    return path && label ? xasprintf("%s%s in %s (%s)", what, name, label, basename(path)) : NULL;
}

/* NULL if it has none that a program could know it by. */
static char *root_name(const struct roots *roots, const struct reference *reference)
{
    if (reference->kind == REFERENCE_SELF)
        return name_in_frame(roots, "self", "");
    if (reference->kind == REFERENCE_FIBER_STORAGE)
        return xstrdup("Fiber.current.storage");
    AUTO_FREE char *name = reference->id ? ruby_id_name(roots->ruby, reference->id) : NULL;
    switch (name ? reference->kind : REFERENCE_PLAIN) {
    case REFERENCE_CONSTANT:
        return text_equal(roots->owner, "Object") ? STEAL(name)
                                                  : xasprintf("%s::%s", roots->owner, name);
    case REFERENCE_VARIABLE:
        return *name == '@' ? xasprintf("%s.%s", roots->owner, name) : NULL;
    case REFERENCE_GLOBAL:
        return STEAL(name);
    case REFERENCE_FIBER_LOCAL:
        return xasprintf("Thread.current[:%s]", name);
    case REFERENCE_LOCAL:
        return name_in_frame(roots, "local ", name);
    default:
        return NULL;
    }
}

static void hold_reference(void *context, const struct reference *reference)
{
    struct roots *roots = context;
    struct slot slot;
    uint64_t value = reference->value;
    if (reference->kind == REFERENCE_GLOBAL &&
        !slots_find(&roots->scan->slots, roots->ruby, value, &slot))
        value = memory_word(roots->ruby->memory, value);
    if (!search_is_new(roots->search, value, &slot))
        return;
    if (roots->only_main &&
        (reference->kind != REFERENCE_LOCAL ||
         ruby_member(roots->ruby, frame_body(roots), MEMBER_BODY_TYPE) != CRUBY_ISEQ_MAIN))
        return;
    AUTO_FREE char *name = root_name(roots, reference);
    hold(roots, name ?: roots->unnamed, value);
}

/* Has the references that the reader lists next taken as roots. */
static struct object_reader *begin_listing(struct roots *roots, const char *owner,
                                           const char *unnamed)
{
    roots->owner = owner;
    roots->unnamed = unnamed;
    roots->scan->reader.visitor = (struct reference_visitor){hold_reference, roots};
    roots->scan->reader.has_failed = false;
    return &roots->scan->reader;
}

static void end_listing(struct roots *roots)
{
    roots->scan->census->gaps[GAP_ROOTS] += roots->scan->reader.has_failed;
}

typedef bool type_test(const struct ruby *ruby, uint64_t type);
typedef void slot_action(struct roots *roots, struct slot slot);

/* For each object that has been counted and not reached. */
static void for_each_left(struct roots *roots, type_test *is_wanted, slot_action *act)
{
    const slot_pages *pages = &roots->scan->slots.pages;
    for (size_t i = 0; i < pages->count; i++) {
        for (struct slot slot = {pages->items[i], 0}; slot.index < slot.page->count; slot.index++) {
            uint32_t state = *slot_state(slot);
            if (state & SLOT_REACHED || !(state & SLOT_NUMBER))
                continue;
            if (is_wanted(roots->ruby, roots->scan->kinds.list.items[state & SLOT_NUMBER].type))
                act(roots, slot);
        }
    }
}

#define CLASSES_ROOT "(classes and modules)"

static bool is_module(__attribute__((unused)) const struct ruby *ruby, uint64_t type)
{
    return type == CRUBY_T_CLASS || type == CRUBY_T_MODULE;
}

/* NULL for an anonymous one, which lives only as long as something holds it. */
static char *permanent_name(const struct roots *roots, uint64_t module)
{
    AUTO_FREE char *qualifier = ruby_qualifier(roots->ruby, module);
    return qualifier && *qualifier ? ruby_module_name(roots->ruby, module) : NULL;
}

static void hold_if_named(struct roots *roots, struct slot slot)
{
    AUTO_FREE char *name = permanent_name(roots, slot_address(slot));
    if (name) {
        hold(roots, CLASSES_ROOT, slot_address(slot));
        vec_push(&roots->modules, slot_address(slot));
    }
}

/* All are held before any is listed, lest each be charged to the constant that names it. */
static void hold_modules(struct roots *roots)
{
    for_each_left(roots, is_module, hold_if_named);
    vec_for_each (module, &roots->modules) {
        AUTO_FREE char *name = permanent_name(roots, *module);
        struct object_reader *reader = begin_listing(roots, name, CLASSES_ROOT);
        reader->has_failed = !name;
        if (name) {
            ruby_refer_to_constants(reader, *module);
            ruby_refer_to_class_variables(reader, *module);
        }
        end_listing(roots);
    }
    vec_deinit(&roots->modules);
}

static void hold_globals(struct roots *roots, uint64_t c_variable)
{
    uint64_t globals = ruby_find_globals(roots->ruby, c_variable);
    struct object_reader *reader = begin_listing(roots, NULL, "(globals)");
    reader->has_failed = !globals;
    if (globals) {
        ruby_read_generic_ivars(reader, globals);
        ruby_refer_to_globals(reader, globals);
    }
    end_listing(roots);
}

static void list_threads(struct roots *roots, address_list *all)
{
    const struct ruby *live = roots->scan->live;
    address_list holders = {0}, threads = {0};
    bool is_whole = false;
    for (size_t i = 0; ruby_knows_states(live->vm) && !is_whole && i < ATTEMPTS; i++) {
        is_whole = ruby_list_gvl_holders(live, &holders);
        all->count = 0;
        vec_for_each (holder, &holders) {
            is_whole &= ruby_list_threads(live, *holder, &threads);
            for (size_t j = 0; j < threads.count && all->count < RUBY_MAX_THREADS; j++)
                vec_push(all, threads.items[j]);
        }
    }
    roots->scan->census->gaps[GAP_ROOTS] += !is_whole;
    vec_deinit(&holders);
    vec_deinit(&threads);
}

static uint64_t ec_of(const struct roots *roots, uint64_t thread)
{
    return ruby_member(roots->scan->live, thread, MEMBER_THREAD_EC);
}

/* A script's own variables last as long as constants do, unlike those of other frames. */
static void hold_lasting_locals(struct roots *roots, const address_list *threads)
{
    uint64_t main_thread = memory_word(roots->ruby->memory, roots->ruby->vm->walker.main_thread);
    hold(roots, "(main object)", ruby_lasting_object(roots->ruby));
    roots->only_main = true;
    ruby_refer_to_frames(begin_listing(roots, NULL, "(stacks)"), ec_of(roots, main_thread),
                         &roots->iseq);
    roots->only_main = false;
    vec_for_each (thread, threads) {
        hold(roots, "(threads)", ruby_member(roots->ruby, *thread, MEMBER_THREAD_SELF));
        ruby_refer_to_fiber_locals(begin_listing(roots, NULL, "(threads)"), ec_of(roots, *thread));
        end_listing(roots);
    }
}

static void hold_frames(struct roots *roots, const address_list *threads)
{
    vec_for_each (thread, threads) {
        page_cache_forget(roots->scan->cache);
        struct object_reader *reader = begin_listing(roots, NULL, "(stacks)");
        ruby_refer_to_frames(reader, ec_of(roots, *thread), &roots->iseq);
        ruby_refer_to_stack(reader, ec_of(roots, *thread));
        end_listing(roots);
        hold(roots, "(threads)", ruby_member(roots->ruby, *thread, MEMBER_THREAD_PROC));
    }
}

static bool is_method(__attribute__((unused)) const struct ruby *ruby, uint64_t type)
{
    return type == CRUBY_IMEMO_CME;
}

static void hold_block_of_method(struct roots *roots, struct slot entry)
{
    const struct ruby *ruby = roots->ruby;
    if (!ruby_is_imemo(ruby, slot_address(entry), CRUBY_IMEMO_CME))
        return;
    uint64_t def = ruby_member(ruby, slot_address(entry), MEMBER_CME_DEF);
    uint64_t proc = ruby_member(ruby, def, MEMBER_DEF_PROC);
    struct slot slot;
    if (ruby_member(ruby, def, MEMBER_DEF_TYPE) != CRUBY_METHOD_BMETHOD ||
        !search_is_new(roots->search, proc, &slot))
        return;
    AUTO_FREE char *qualifier =
        ruby_qualifier(ruby, ruby_member(ruby, slot_address(entry), MEMBER_CME_OWNER));
    AUTO_FREE char *name = ruby_id_name(ruby, ruby_member(ruby, def, MEMBER_DEF_NAME));
    AUTO_FREE char *root = qualifier && name ? xasprintf("method %s%s", qualifier, name) : NULL;
    hold(roots, root ?: "(methods)", proc);
}

static bool is_data(__attribute__((unused)) const struct ruby *ruby, uint64_t type)
{
    return type == CRUBY_T_DATA;
}

static void hold_if_fiber(struct roots *roots, struct slot slot)
{
    uint64_t words[OBJECT_HEADER_WORDS];
    struct ruby_object object = {slot_address(slot), words, GC_SMALLEST_SLOT};
    memory_read(roots->ruby->memory, object.address, words, object.size);
    if (object_type(&object) == CRUBY_T_DATA &&
        ruby_data_form(&roots->scan->reader, &object) == DATA_OF_FIBER)
        hold(roots, "(fibers)", object.address);
}

static bool is_code(const struct ruby *ruby, uint64_t type)
{
    const uint64_t *constants = ruby->vm->layout.constants;
    static const size_t caches[] = {CONSTANT_IMEMO_CALLINFO, CONSTANT_IMEMO_CALLCACHE,
                                    CONSTANT_IMEMO_CONSTCACHE};
    for (size_t i = 0; i < ARRAY_SIZE(caches); i++)
        if (constants[caches[i]] && type == CRUBY_IMEMO(constants[caches[i]]))
            return true;
    return type == CRUBY_IMEMO_ISEQ || type == CRUBY_IMEMO_CME || type == CRUBY_IMEMO_CREF;
}

/* What holds code is not followed: that it is code says enough. */
static void hold_code(struct roots *roots, struct slot slot)
{
    if (is_code(roots->ruby, ruby_object_flags(roots->ruby, slot_address(slot)) & CRUBY_IMEMO_MASK))
        hold(roots, "(code)", slot_address(slot));
}

void search_from_roots(struct search *search, uint64_t c_variable)
{
    struct roots roots = {.search = search, .scan = search->scan, .ruby = &search->scan->ruby};
    address_list threads = {0};
    hold_modules(&roots);
    hold_globals(&roots, c_variable);
    list_threads(&roots, &threads);
    hold_lasting_locals(&roots, &threads);
    search_run(search);

    for_each_left(&roots, is_method, hold_block_of_method);
    search_run(search);

    list_threads(&roots, &threads);
    hold_frames(&roots, &threads);
    vec_deinit(&threads);
    search_run(search);

    hold(&roots, "(symbols)",
         memory_word(roots.ruby->memory, roots.ruby->vm->walker.symbols + SYMBOLS_IDS));
    for_each_left(&roots, is_data, hold_if_fiber);
    for_each_left(&roots, is_code, hold_code);
    search_run(search);
}
