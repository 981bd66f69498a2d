#include "symbols/source.h"

#include "base/map.h"
#include "base/reader.h"
#include "elf/cpu_limit.h"
#include "elf/line_table.h"
#include "symbols/demangle.h"
#include "symbols/spans.h"

#include <dwarf.h>

#define MAX_NESTING 128
#define NO_PARENT UINT32_MAX

/* Bounds on memory. Entries can share lists of ranges, and units can share line tables. */
#define MAX_RANGES 4000000
#define MAX_LINE_TABLE (1ULL << 30) /* by line_table_memory(); real tables take about a tenth */
#define MAX_LINE_TABLES (4ULL << 30)

/* Every range of every function and inlined call of one compilation unit. */
struct unit {
    Dwarf_Die die;
    bool has_lines;
    span_list scopes;  /* to the offsets of their entries */
    uint32_t *parents; /* for each scope, the index of the one around it */
};

struct debug_info {
    struct elf_file *file;
    bool is_opened;
    Dwarf *dwarf;
};

struct source {
    struct debug_info own;
    struct debug_info shared;
    bool is_indexed;
    span_list unit_ranges; /* to the offsets of the units' headers */
    struct map units;      /* by those offsets */

    size_t range_count;
    uint64_t line_table_bytes;
    struct cpu_limit limit; /* of the walk in progress */
    bool is_abandoned;      /* a walk went past a bound, and no more units are read */
};

struct source *source_create(struct elf_file *file, struct elf_file *shared)
{
    if (!elf_file_section(file, ".debug_info"))
        return NULL;
    struct source *source = xcalloc(1, sizeof(*source));
    source->own.file = file;
    source->shared.file = shared;
    return source;
}

void source_destroy(struct source *source)
{
    if (!source)
        return;
    map_for_each (slot, &source->units) {
        struct unit *unit = slot->pointer;
        vec_deinit(&unit->scopes);
        free(unit->parents);
    }
    map_deinit_and_free(&source->units);
    vec_deinit(&source->unit_ranges);
    dwarf_end(source->own.dwarf);
    dwarf_end(source->shared.dwarf);
    free(source);
}

static Dwarf *open_debug_info(struct debug_info *info)
{
    if (!info->is_opened)
        info->dwarf = elf_file_open_dwarf(info->file);
    info->is_opened = true;
    return info->dwarf;
}

static Dwarf *open_dwarf(struct source *source)
{
    if (!source->own.is_opened && open_debug_info(&source->own) && open_debug_info(&source->shared))
        dwarf_setalt(source->own.dwarf, source->shared.dwarf);
    return source->own.dwarf;
}

static bool may_go_on(struct source *source)
{
    if (!source->is_abandoned &&
        (source->range_count > MAX_RANGES || !cpu_limit_allows(&source->limit))) {
        source->is_abandoned = true;
        elf_file_note_problem(source->own.file, "its DWARF takes too much time or memory to read");
    }
    return !source->is_abandoned;
}

static void add_ranges(struct source *source, span_list *spans, Dwarf_Die *die, uint64_t value)
{
    Dwarf_Addr base, start, end;
    ptrdiff_t next = 0;
    while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0 && may_go_on(source))
        if (start && end > start) /* the linker leaves discarded code at address 0 */
            source->range_count += spans_add(spans, start, end - start, value);
}

static void index_one_unit(struct source *source, struct reader set)
{
    reader_bytes(&set, 2); /* version */
    uint64_t unit = reader_uint(&set, 4);
    if (reader_uint(&set, 1) != sizeof(uint64_t))
        return;
    reader_bytes(&set, 5); /* segment size and padding */
    while (reader_left(&set)) {
        uint64_t start = reader_uint(&set, 8);
        uint64_t size = reader_uint(&set, 8);
        if (start && size)
            spans_add(&source->unit_ranges, start, size, unit);
    }
}

/* Not through libdw, which would first read all the DWARF: often it covers little of the file. */
static bool index_from_aranges(struct source *source)
{
    size_t size;
    AUTO_FREE void *bytes = elf_file_load_section(source->own.file, ".debug_aranges", &size);
    struct reader section = reader_of(bytes, bytes ? size : 0);
    while (reader_left(&section))
        index_one_unit(source, reader_part(&section, reader_uint(&section, 4)));
    return source->unit_ranges.count;
}

/* Gives the entry of the unit at `*offset`, and moves that to the next unit. */
static bool read_unit_die(Dwarf *dwarf, Dwarf_Off *offset, Dwarf_Die *die)
{
    Dwarf_Off start = *offset;
    size_t header_size;
    return dwarf && dwarf_nextcu(dwarf, start, offset, &header_size, NULL, NULL, NULL) == 0 &&
           dwarf_offdie(dwarf, start + header_size, die);
}

static void index_units(struct source *source)
{
    source->is_indexed = true;
    if (!index_from_aranges(source)) {
        Dwarf *dwarf = open_dwarf(source);
        Dwarf_Die die;
        source->limit = cpu_limit_start(DWARF_CPU_LIMIT_NS);
        for (Dwarf_Off unit = 0, next = 0; may_go_on(source) && read_unit_die(dwarf, &next, &die);
             unit = next)
            add_ranges(source, &source->unit_ranges, &die, unit);
    }
    spans_sort(&source->unit_ranges);
}

/* Rust nests functions in namespaces and types. C keeps nothing in its many types. */
static bool may_hold_code(int tag, int parent_tag)
{
    if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
        tag == DW_TAG_enumeration_type)
        return parent_tag != DW_TAG_compile_unit;
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module;
}

/*
 * Moves from path[depth] to the next entry that is not inside it, and returns that one's depth, or
 * 0. Asking libdw for a parent's sibling would walk all its children again; but when a list of
 * children ends it leaves the place of the closing zero, which that sibling follows.
 */
static size_t step_over(Dwarf *dwarf, Dwarf_Die *path, size_t depth)
{
    Dwarf_Die next = {0};
    if (dwarf_siblingof(&path[depth], &next) == 0) {
        path[depth] = next;
        return depth;
    }
    for (uint8_t *end = next.addr; end && --depth; end++) {
        if (!dwarf_die_addr_die(dwarf, end + 1, &next) || next.cu != path[0].cu)
            return 0;
        if (end[1]) {
            path[depth] = next;
            return depth;
        }
    }
    return 0;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* A mangled name has the namespace. A C function's linkage name is some internal alias. */
static const char *symbol_of(Dwarf_Die *die)
{
    const char *linkage = text_of(die, DW_AT_linkage_name);
    if (linkage && symbol_is_mangled(linkage))
        return linkage;
    return text_of(die, DW_AT_name);
}

/*
 * After link-time optimization or dwz, a function's name is in another unit. The first look at it
 * has libdw index every unit before that one, which source_find() must not be left to wait for.
 */
static void add_scope(struct source *source, struct unit *unit, Dwarf_Die *die)
{
    size_t before = unit->scopes.count;
    add_ranges(source, &unit->scopes, die, dwarf_dieoffset(die));
    if (unit->scopes.count > before)
        text_of(die, DW_AT_linkage_name);
}

static void collect_scopes(struct source *source, struct unit *unit)
{
    Dwarf_Die path[MAX_NESTING] = {unit->die};
    size_t depth = dwarf_child(&path[0], &path[1]) == 0;
    source->limit = cpu_limit_start(DWARF_CPU_LIMIT_NS);
    while (depth && may_go_on(source)) {
        Dwarf_Die *die = &path[depth];
        int tag = dwarf_tag(die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
            add_scope(source, unit, die);
        bool enters = depth + 1 < MAX_NESTING && may_hold_code(tag, dwarf_tag(die - 1)) &&
                      dwarf_child(die, die + 1) == 0;
        if (depth + 1 == MAX_NESTING && dwarf_haschildren(die) > 0)
            elf_file_note_problem(source->own.file, "its DWARF nests over %d deep", MAX_NESTING);
        depth = enters ? depth + 1 : step_over(source->own.dwarf, path, depth);
    }
}

static bool load_lines(struct source *source, Dwarf_Die *unit)
{
    uint64_t size = line_table_memory(source->own.dwarf, unit);
    if (size > MAX_LINE_TABLE || source->line_table_bytes + size > MAX_LINE_TABLES) {
        elf_file_note_problem(source->own.file, "its line tables are damaged or too large");
        return false;
    }
    source->line_table_bytes += size;
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(unit, &lines, &count) == 0)
        return true;
    if (dwarf_hasattr(unit, DW_AT_stmt_list))
        elf_file_note_problem(source->own.file, "libdw cannot read its lines: %s",
                              dwarf_errmsg(-1));
    return false;
}

/* The innermost scope that holds `address`, from the one at `index` outwards. */
static uint32_t scope_around(const struct unit *unit, uint32_t index, uint64_t address)
{
    while (index != NO_PARENT &&
           address - unit->scopes.items[index].start >= unit->scopes.items[index].size)
        index = unit->parents[index];
    return index;
}

static struct unit *read_unit(struct source *source, Dwarf_Off offset)
{
    struct unit *unit = xcalloc(1, sizeof(*unit));
    if (source->is_abandoned || !open_dwarf(source))
        return unit;
    if (!read_unit_die(source->own.dwarf, &offset, &unit->die)) {
        elf_file_note_problem(source->own.file, "libdw cannot read one of its units");
        unit->die.addr = NULL;
        return unit;
    }
    collect_scopes(source, unit);
    if (source->is_abandoned) { /* with only some scopes, lines would go to the wrong functions */
        vec_deinit(&unit->scopes);
        unit->die.addr = NULL;
        return unit;
    }
    unit->has_lines = load_lines(source, &unit->die);
    spans_sort(&unit->scopes);
    unit->parents = xcalloc(unit->scopes.count + 1, sizeof(*unit->parents));
    for (uint32_t i = 0; i < unit->scopes.count; i++)
        unit->parents[i] = scope_around(unit, i ? i - 1 : NO_PARENT, unit->scopes.items[i].start);
    return unit;
}

static const struct span *range_at(struct source *source, uint64_t address)
{
    if (!source->is_indexed)
        index_units(source);
    return spans_find(&source->unit_ranges, address);
}

static struct unit *unit_at(struct source *source, uint64_t address)
{
    const struct span *range = range_at(source, address);
    if (!range)
        return NULL;
    struct unit *unit = map_get(&source->units, range->value);
    if (!unit) {
        unit = read_unit(source, range->value);
        map_put(&source->units, range->value, unit);
    }
    return unit->die.addr ? unit : NULL;
}

void source_load(struct source *source, uint64_t address)
{
    unit_at(source, address);
}

bool source_covers(struct source *source, uint64_t address)
{
    return range_at(source, address);
}

bool source_is_loaded(const struct source *source, uint64_t address)
{
    const struct span *range = spans_find(&source->unit_ranges, address);
    return source->is_indexed && (!range || map_get(&source->units, range->value));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name, Dwarf_Word absent)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : absent;
}

/* Moves `place` to where the inlined function `die` was called. */
static void move_to_call(struct unit *unit, Dwarf_Die *die, struct source_place *place)
{
    Dwarf_Files *files;
    place->line = (uint32_t)number_of(die, DW_AT_call_line, 0);
    place->file = unit->has_lines && dwarf_getsrcfiles(&unit->die, &files, NULL) == 0
                      ? dwarf_filesrc(files, number_of(die, DW_AT_call_file, SIZE_MAX), NULL, NULL)
                      : NULL;
}

static struct source_place line_at(struct unit *unit, uint64_t address)
{
    struct source_place place = {.directory = text_of(&unit->die, DW_AT_comp_dir)};
    Dwarf_Line *line = unit->has_lines ? dwarf_getsrc_die(&unit->die, address) : NULL;
    int number;
    if (line && dwarf_lineno(line, &number) == 0) {
        place.file = dwarf_linesrc(line, NULL, NULL);
        place.line = (uint32_t)number;
    }
    return place;
}

size_t source_find(struct source *source, uint64_t address,
                   struct source_place places[SOURCE_MAX_DEPTH])
{
    struct unit *unit = unit_at(source, address);
    if (!unit)
        return 0;
    const struct span *nearest = spans_before(&unit->scopes, address);
    uint32_t index = nearest ? (uint32_t)(nearest - unit->scopes.items) : NO_PARENT;

    /* From the innermost outwards, filling `places` from its end. */
    struct source_place place = line_at(unit, address);
    size_t first = SOURCE_MAX_DEPTH;
    Dwarf_Die die;
    while ((index = scope_around(unit, index, address)) != NO_PARENT &&
           dwarf_offdie(source->own.dwarf, unit->scopes.items[index].value, &die)) {
        place.symbol = symbol_of(&die);
        if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
            break;
        if (first > 1)
            places[--first] = place;
        else
            elf_file_note_problem(source->own.file, "it has calls inlined over %d deep",
                                  SOURCE_MAX_DEPTH - 1);
        move_to_call(unit, &die, &place);
        place.symbol = NULL;
        index = unit->parents[index];
    }
    places[--first] = place;
    memmove(places, places + first, (SOURCE_MAX_DEPTH - first) * sizeof(*places));
    return SOURCE_MAX_DEPTH - first;
}
