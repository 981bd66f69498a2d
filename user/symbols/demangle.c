#include "symbols/demangle.h"

#include "base/alloc.h"
#include "base/vec.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdint.h>
#include <string.h>

/* Keeps out libiberty.h, which declares an xmalloc of its own. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

#define SYMBOL_MAX 8192

/* libiberty's C++ demangler refuses a longer one, but its parser alone does not. */
#define CXX_SYMBOL_MAX 1024
#define MAX_COMPONENTS 20000

struct name {
    char text[FUNCTION_NAME_MAX + 1];
    size_t length;
    bool is_cut;
    jmp_buf full;
};

typedef int demangler(const char *symbol, int options, demangle_callbackref append, void *name);

bool symbol_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

static void drop_suffixes(char *symbol)
{
    static const char *const suffixes[] = {".cold", ".isra",     ".part",       ".constprop",
                                           ".llvm", ".lto_priv", ".localalias", ".__uniq"};
    symbol[strcspn(symbol, "@")] = '\0';
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
        char *suffix = strstr(symbol, suffixes[i]);
        const char *after = suffix ? suffix + strlen(suffixes[i]) : NULL;
        if (after && (!after[0] || after[0] == '.') && suffix > symbol && suffix[-1] != '.')
            *suffix = '\0';
    }
}

static bool is_ascii(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!isascii(text[i]))
            return false;
    return true;
}

/*
 * Back-references let a short symbol expand without end, so a full buffer stops the demangler. It
 * holds a Rust identifier that is not ASCII on the heap, and gets one more turn to free that.
 */
static void append(const char *text, size_t length, void *context)
{
    struct name *name = context;
    size_t room = FUNCTION_NAME_MAX - name->length;
    size_t kept = length < room ? length : room;
    if (kept) /* an empty Rust identifier comes as NULL */
        memcpy(name->text + name->length, text, kept);
    name->length += kept;
    if (kept == length)
        return;
    if (name->is_cut || is_ascii(text, length))
        longjmp(name->full, 1);
    name->is_cut = true;
}

static char *cut_short(const char *text)
{
    return xasprintf("%.*s...", FUNCTION_NAME_MAX, text);
}

static char *demangle_with(demangler *demangle, const char *symbol)
{
    static __thread struct name name;
    name.length = 0;
    name.is_cut = false;
    if (setjmp(name.full))
        return cut_short(name.text);
    if (!demangle(symbol, DMGL_NO_OPTS, append, &name))
        return NULL;
    return name.is_cut ? cut_short(name.text) : xstrndup(name.text, name.length);
}

/* A copy with `letter` for the G of whatever may declare over 63 lifetimes: F or D, G, digits, _.
 */
static char *without_large_binders(const char *symbol, char letter)
{
    char *copy = xstrdup(symbol);
    const char *end = NULL; /* the underscore after this run of letters and digits */
    for (size_t i = strlen(symbol); i-- > 1;) {
        if (!isalnum((unsigned char)symbol[i]))
            end = symbol[i] == '_' ? symbol + i : NULL;
        else if (end && end - (symbol + i) > 2 && symbol[i] == 'G' && strchr("FD", symbol[i - 1]))
            copy[i] = letter;
    }
    return copy;
}

/*
 * libiberty counts through a binder's lifetimes even in the parts of a symbol that it does not
 * print, where no full buffer stops it. So it never sees a large binder: H or J in its place is an
 * error. The same letters may be part of a hash or a name, and the two results then show where.
 */
static char *demangle_rust(const char *symbol)
{
    if (strncmp(symbol, "_R", 2) != 0)
        return demangle_with(rust_demangle_callback, symbol);
    AUTO_FREE char *with_h = without_large_binders(symbol, 'H');
    AUTO_FREE char *with_j = without_large_binders(symbol, 'J');
    AUTO_FREE char *name = demangle_with(rust_demangle_callback, with_h);
    AUTO_FREE char *other = demangle_with(rust_demangle_callback, with_j);
    if (!name || !other || strlen(name) != strlen(other))
        return NULL;
    for (size_t i = 0; name[i]; i++) {
        if (name[i] == 'H' && other[i] == 'J')
            name[i] = 'G';
        else if (name[i] != other[i])
            return NULL;
    }
    return STEAL(name);
}

struct children {
    const struct demangle_component *left, *right;
};

static struct children children_of(const struct demangle_component *component)
{
    switch (component->type) {
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_EXTENDED_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
        return (struct children){0};
    case DEMANGLE_COMPONENT_CTOR:
        return (struct children){.left = component->u.s_ctor.name};
    case DEMANGLE_COMPONENT_DTOR:
        return (struct children){.left = component->u.s_dtor.name};
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
        return (struct children){.left = component->u.s_extended_operator.name};
    case DEMANGLE_COMPONENT_LAMBDA:
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        return (struct children){.left = component->u.s_unary_num.sub};
    default:
        return (struct children){component->u.s_binary.left, component->u.s_binary.right};
    }
}

/*
 * Before it prints a pack expansion, libiberty searches all of its pattern, through every
 * back-reference. That prints nothing, so the size of the tree must be checked beforehand.
 */
static bool has_endless_pack(const char *symbol)
{
    size_t length = strlen(symbol);
    if (!strstr(symbol, "Dp") && !strstr(symbol, "sp") && !strstr(symbol, "sZ"))
        return false;
    AUTO_FREE void *memory = NULL;
    const struct demangle_component *root =
        length <= CXX_SYMBOL_MAX ? cplus_demangle_v3_components(symbol, DMGL_NO_OPTS, &memory)
                                 : NULL;
    if (!root)
        return true;
    VEC(const struct demangle_component *) found = {0};
    vec_push(&found, root);
    for (size_t i = 0; i < found.count && found.count <= MAX_COMPONENTS; i++) {
        struct children children = children_of(found.items[i]);
        /* A later libiberty may have more kinds of leaf, whose members point elsewhere. */
        if ((uintptr_t)children.left - (uintptr_t)memory < 2 * length * sizeof(*root))
            vec_push(&found, children.left);
        if ((uintptr_t)children.right - (uintptr_t)memory < 2 * length * sizeof(*root))
            vec_push(&found, children.right);
    }
    size_t count = found.count;
    vec_deinit(&found);
    return count > MAX_COMPONENTS;
}

char *function_name(const char *symbol)
{
    AUTO_FREE char *bare = xstrndup(symbol, SYMBOL_MAX);
    drop_suffixes(bare);
    /* Rust first: its older symbols are valid C++ ones too. */
    char *name = demangle_rust(bare);
    if (!name && !has_endless_pack(bare))
        name = demangle_with(cplus_demangle_v3_callback, bare);
    if (name)
        return name;
    return strlen(bare) > FUNCTION_NAME_MAX ? cut_short(bare) : xstrdup(bare);
}
