#include "ruby/class_names.h"

#include "base/alloc.h"
#include "ruby/classes.h"
#include "ruby/objects.h"

/* How far up a chain of superclasses and included modules a search goes. */
#define MAX_ANCESTORS 1024

static const char *const type_names[CRUBY_TYPE_MASK + 1] = {
    [CRUBY_T_OBJECT] = "Object",   [CRUBY_T_CLASS] = "Class",     [CRUBY_T_MODULE] = "Module",
    [CRUBY_T_FLOAT] = "Float",     [CRUBY_T_STRING] = "String",   [CRUBY_T_REGEXP] = "Regexp",
    [CRUBY_T_ARRAY] = "Array",     [CRUBY_T_HASH] = "Hash",       [CRUBY_T_STRUCT] = "Struct",
    [CRUBY_T_BIGNUM] = "Integer",  [CRUBY_T_FILE] = "IO",         [CRUBY_T_DATA] = "data",
    [CRUBY_T_MATCH] = "MatchData", [CRUBY_T_COMPLEX] = "Complex", [CRUBY_T_RATIONAL] = "Rational",
    [CRUBY_T_SYMBOL] = "Symbol",   [CRUBY_T_ICLASS] = "iclass",
};

static const char *imemo_name(const struct layout *layout, uint64_t flags)
{
    static const char *const in_every_release[] = {
        "env", "cref", "svar", "throw_data", "ifunc", "memo", "ment", "iseq", "tmpbuf",
    };
    static const struct {
        const char *name;
        size_t constant;
    } in_some[] = {
        {"ast", CONSTANT_IMEMO_AST},
        {"callinfo", CONSTANT_IMEMO_CALLINFO},
        {"callcache", CONSTANT_IMEMO_CALLCACHE},
        {"constcache", CONSTANT_IMEMO_CONSTCACHE},
        {"fields", CONSTANT_IMEMO_FIELDS},
    };
    uint64_t kind = (flags & CRUBY_IMEMO_MASK) >> CRUBY_USER_SHIFT;
    if (kind < ARRAY_SIZE(in_every_release))
        return in_every_release[kind];
    for (size_t i = 0; i < ARRAY_SIZE(in_some); i++)
        if (layout->constants[in_some[i].constant] == kind)
            return in_some[i].name;
    return "other";
}

static uint64_t superclass_of(const struct ruby *ruby, uint64_t class)
{
    return memory_word(ruby->memory, class + ruby->vm->walker.class.super);
}

uint64_t ruby_real_class(const struct ruby *ruby, uint64_t klass)
{
    for (size_t i = 0; i < MAX_ANCESTORS; i++, klass = superclass_of(ruby, klass)) {
        uint64_t flags = ruby_object_flags(ruby, klass), type = flags & CRUBY_TYPE_MASK;
        if (type == CRUBY_T_CLASS && !(flags & ruby->vm->walker.singleton_flag))
            return klass;
        if (type != CRUBY_T_CLASS && type != CRUBY_T_ICLASS)
            break;
    }
    return 0;
}

char *ruby_module_name(const struct ruby *ruby, uint64_t module)
{
    bool is_module = (ruby_object_flags(ruby, module) & CRUBY_TYPE_MASK) == CRUBY_T_MODULE;
    uint64_t ancestor = module;
    for (size_t i = 0; i < MAX_ANCESTORS; i++) {
        AUTO_FREE char *name = ruby_qualifier(ruby, ancestor);
        if (!name)
            break;
        if (*name) {
            char *separator = name + strlen(name) - 1;
            if (*separator == '.')
                return xasprintf("%ssingleton_class", name);
            *separator = '\0';
            return ancestor == module ? STEAL(name) : xasprintf("(anonymous %s)", name);
        }
        if (is_module)
            return xstrdup("(anonymous Module)");
        ancestor = ruby_real_class(ruby, superclass_of(ruby, ancestor));
    }
    return NULL;
}

uint64_t ruby_class_name_key(uint64_t flags, uint64_t klass)
{
    uint64_t type = flags & CRUBY_TYPE_MASK;
    if (type == CRUBY_T_IMEMO)
        return flags & CRUBY_IMEMO_MASK;
    bool is_named_by_type = type == CRUBY_T_CLASS || type == CRUBY_T_ICLASS || !type_names[type];
    return is_named_by_type ? type : klass * (CRUBY_TYPE_MASK + 1) + type;
}

char *ruby_object_class_name(const struct ruby *ruby, uint64_t flags, uint64_t klass)
{
    uint64_t type = flags & CRUBY_TYPE_MASK;
    if (type == CRUBY_T_IMEMO)
        return xasprintf("(imemo %s)", imemo_name(&ruby->vm->layout, flags));
    if (!type_names[type])
        return NULL;
    /* Class has no subclasses, and the way to it leads through every ancestor's singleton class. */
    if (type == CRUBY_T_CLASS)
        return xstrdup(type_names[type]);
    if (!klass || type == CRUBY_T_ICLASS)
        return xasprintf("(internal %s)", type_names[type]);
    return ruby_module_name(ruby, ruby_real_class(ruby, klass));
}
