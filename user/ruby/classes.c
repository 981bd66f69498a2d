#include "ruby/classes.h"

#include "base/alloc.h"
#include "base/text.h"
#include "ruby/objects.h"
#include "ruby/private.h"

#define MAX_IVARS 4096

/* From 3.2 on, a class's extension follows it in its slot. */
static uint64_t extension_of(const struct ruby *ruby, uint64_t class)
{
    const struct layout *layout = &ruby->vm->layout;
    return layout_has(layout, MEMBER_CLASS_EXT) ? ruby_member(ruby, class, MEMBER_CLASS_EXT)
                                                : class + layout_size(layout, MEMBER_CLASS);
}

/* An instance variable, sought by its ID or, while that is zero, by name. */
struct ivar {
    uint64_t id;
    const char *name;
    uint64_t value;
};

static bool is_sought(const struct ruby *ruby, uint64_t id, struct ivar *ivar)
{
    if (!ivar->id) {
        AUTO_FREE char *name = ruby_id_name(ruby, id);
        if (name && text_equal(name, ivar->name))
            ivar->id = id;
    }
    return id && id == ivar->id;
}

/* Up to 3.1. */
static void find_in_table(const struct ruby *ruby, uint64_t class, struct ivar *ivar)
{
    uint64_t table = ruby_member(ruby, extension_of(ruby, class), MEMBER_EXT_IVAR_TABLE);
    uint64_t entries = ruby_member(ruby, table, MEMBER_ST_ENTRIES);
    uint64_t bound = ruby_member(ruby, table, MEMBER_ST_BOUND);
    for (uint64_t i = ruby_member(ruby, table, MEMBER_ST_START); i < bound && i < MAX_IVARS; i++) {
        struct st_entry entry;
        if (!memory_read(ruby->memory, entries + i * sizeof(entry), &entry, sizeof(entry)))
            return;
        if (entry.hash != UINT64_MAX && is_sought(ruby, entry.key, ivar)) {
            ivar->value = entry.value;
            return;
        }
    }
}

/* In 3.2, each shape adds one variable to its parent's. */
static void find_by_shape(const struct ruby *ruby, uint64_t class, struct ivar *ivar)
{
    uint64_t shapes = ruby_member(ruby, ruby->vm->address, MEMBER_VM_SHAPES);
    uint64_t values = ruby_member(ruby, extension_of(ruby, class), MEMBER_EXT_IVARS);
    uint64_t id = ruby_object_flags(ruby, class) >> CRUBY_SHAPE_ID_SHIFT;
    for (unsigned steps = 0; steps < MAX_IVARS; steps++) {
        uint64_t shape = shapes + id * layout_size(&ruby->vm->layout, MEMBER_SHAPE);
        uint64_t count = ruby_member(ruby, shape, MEMBER_SHAPE_NEXT_INDEX);
        if (!count)
            return;
        if (is_sought(ruby, ruby_member(ruby, shape, MEMBER_SHAPE_NAME), ivar)) {
            ivar->value = memory_word(ruby->memory, values + (count - 1) * sizeof(uint64_t));
            return;
        }
        id = ruby_member(ruby, shape, MEMBER_SHAPE_PARENT);
    }
}

static struct ivar find_ivar(const struct ruby *ruby, uint64_t class, struct ivar ivar)
{
    if (layout_has(&ruby->vm->layout, MEMBER_EXT_IVAR_TABLE))
        find_in_table(ruby, class, &ivar);
    else
        find_by_shape(ruby, class, &ivar);
    return ivar;
}

bool ruby_names_are_ivars(const struct layout *layout)
{
    return !layout_has(layout, MEMBER_EXT_PATH);
}

uint64_t ruby_class_ivar_id(const struct ruby *ruby, uint64_t class, const char *name)
{
    return find_ivar(ruby, class, (struct ivar){.name = name}).id;
}

static uint64_t attached_object(const struct ruby *ruby, uint64_t singleton)
{
    if (ruby_names_are_ivars(&ruby->vm->layout))
        return find_ivar(ruby, singleton, (struct ivar){.id = ruby->vm->walker.attached_id}).value;
    return ruby_member(ruby, extension_of(ruby, singleton), MEMBER_EXT_ATTACHED);
}

static uint64_t permanent_name(const struct ruby *ruby, uint64_t class)
{
    if (ruby_names_are_ivars(&ruby->vm->layout))
        return find_ivar(ruby, class, (struct ivar){.id = ruby->vm->walker.classpath_id}).value;
    uint64_t extension = extension_of(ruby, class);
    return ruby_member(ruby, extension, MEMBER_EXT_PATH_PERMANENT)
               ? ruby_member(ruby, extension, MEMBER_EXT_PATH)
               : 0;
}

static bool is_class_or_module(uint64_t flags)
{
    return (flags & CRUBY_TYPE_MASK) == CRUBY_T_CLASS ||
           (flags & CRUBY_TYPE_MASK) == CRUBY_T_MODULE;
}

/* Mirrors rb_gen_method_owner_name(). */
char *ruby_qualifier(const struct ruby *ruby, uint64_t owner)
{
    uint64_t flags = ruby_object_flags(ruby, owner);
    if (!is_class_or_module(flags))
        return NULL;
    bool singleton = (flags & CRUBY_TYPE_MASK) == CRUBY_T_CLASS &&
                     flags & ruby->vm->layout.constants[CONSTANT_SINGLETON_FLAG];
    if (singleton) {
        owner = attached_object(ruby, owner);
        flags = ruby_object_flags(ruby, owner);
        if (!flags)
            return NULL;
    }
    uint64_t string = is_class_or_module(flags) ? permanent_name(ruby, owner) : 0;
    if (!string || string == ruby->vm->layout.constants[CONSTANT_NIL])
        return xstrdup("");
    AUTO_FREE char *name = ruby_string(ruby, string);
    if (!name)
        return NULL;
    return *name == '#' ? xstrdup("") : xasprintf("%s%c", name, singleton ? '.' : '#');
}

uint64_t ruby_class_methods(const struct ruby *ruby, uint64_t class)
{
    return layout_has(&ruby->vm->layout, MEMBER_CLASS_METHODS)
               ? ruby_member(ruby, class, MEMBER_CLASS_METHODS)
               : ruby_member(ruby, extension_of(ruby, class), MEMBER_EXT_METHODS);
}
