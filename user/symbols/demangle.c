#include "symbols/demangle.h"

#include "base/alloc.h"

#include <setjmp.h>
#include <string.h>

/* Keeps out libiberty.h, which declares an xmalloc of its own. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

#define SYMBOL_MAX 8192

struct name {
    char text[FUNCTION_NAME_MAX + 1];
    size_t length;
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

/* Back-references let a short symbol expand without end, so a full buffer stops the demangler. */
static void append(const char *text, size_t length, void *context)
{
    struct name *name = context;
    size_t room = FUNCTION_NAME_MAX - name->length;
    memcpy(name->text + name->length, text, length < room ? length : room);
    if (length > room)
        longjmp(name->full, 1);
    name->length += length;
}

static char *cut_short(const char *text)
{
    return xasprintf("%.*s...", FUNCTION_NAME_MAX, text);
}

static char *demangle_with(demangler *demangle, const char *symbol)
{
    static __thread struct name name;
    name.length = 0;
    if (setjmp(name.full))
        return cut_short(name.text);
    return demangle(symbol, DMGL_NO_OPTS, append, &name) ? xstrndup(name.text, name.length) : NULL;
}

char *function_name(const char *symbol)
{
    AUTO_FREE char *bare = xstrndup(symbol, SYMBOL_MAX);
    drop_suffixes(bare);
    /* Rust first: its older symbols are valid C++ ones too. */
    char *name = demangle_with(rust_demangle_callback, bare);
    if (!name)
        name = demangle_with(cplus_demangle_v3_callback, bare);
    if (name)
        return name;
    return strlen(bare) > FUNCTION_NAME_MAX ? cut_short(bare) : xstrdup(bare);
}
