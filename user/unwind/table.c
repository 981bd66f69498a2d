#include "unwind/table.h"

#include "unwind.h"
#include "unwind/rule.h"
#include "unwind/undescribed.h"

/* One function's rows. Files list functions nearly in order, so sorting these is cheap. */
struct run {
    uint32_t start;
    uint32_t end;
    uint32_t first_row;
    uint32_t row_count;
};

struct builder {
    unwind_words rows;
    VEC(struct run) runs;
};

static bool is_full(const struct builder *builder)
{
    return builder->rows.count + builder->runs.count >= UNWIND_MAX_ROWS;
}

static void add_row(struct builder *builder, uint64_t address, uint32_t rule)
{
    vec_push(&builder->rows, unwind_row((uint32_t)address, rule));
}

static void add_plt_rows(struct builder *builder, uint64_t start, uint64_t end, uint64_t pushed_at)
{
    for (uint64_t entry = start; entry < end && !is_full(builder); entry += PLT_ENTRY_SIZE) {
        add_row(builder, entry, rule_at_entry(0));
        if (pushed_at && entry + pushed_at < end)
            add_row(builder, entry + pushed_at, rule_at_entry(1));
    }
}

/* Makes a run of the rows from `first_row` on. */
static void add_run(struct builder *builder, size_t first_row, uint64_t start, uint64_t end)
{
    if (builder->rows.count > first_row)
        vec_push(&builder->runs, (struct run){(uint32_t)start, (uint32_t)end, (uint32_t)first_row,
                                              (uint32_t)(builder->rows.count - first_row)});
}

static bool is_addressable(uint64_t start, uint64_t size)
{
    return start <= UNWIND_MAX_ADDRESS && size <= UNWIND_MAX_ADDRESS - start;
}

static void add_function(struct builder *builder, const struct eh_function *function)
{
    size_t first_row = builder->rows.count;
    uint64_t end = function->start;
    if (function->common->is_signal_frame) {
        add_row(builder, function->start, UNWIND_SIGNAL);
        end += function->size;
    } else {
        struct cfi cfi;
        for (cfi_init(&cfi, function); !is_full(builder) && cfi_next(&cfi); end = cfi.end) {
            uint64_t pushed_at;
            if (rule_is_plt(&cfi.state, &pushed_at))
                add_plt_rows(builder, cfi.start, cfi.end, pushed_at);
            else
                add_row(builder, cfi.start, rule_for_state(&cfi.state));
        }
    }
    add_run(builder, first_row, function->start, end);
}

static void add_functions(struct builder *builder, struct eh_frame *frames)
{
    vec_reserve(&builder->rows, frames->section.size / 4);
    struct eh_function function;
    while (!is_full(builder) && eh_frame_next(frames, &function))
        if (is_addressable(function.start, function.size))
            add_function(builder, &function);
}

/* lld and mold describe no PLT. Where a linker did, its rows come first and these are dropped. */
static void add_plt_section(struct builder *builder, const struct elf_file *file, const char *name,
                            bool is_lazy)
{
    const Elf64_Shdr *section = elf_file_section(file, name);
    if (!section || !section->sh_size || !is_addressable(section->sh_addr, section->sh_size))
        return;
    size_t first_row = builder->rows.count;
    uint64_t end = section->sh_addr + section->sh_size;
    /* A lazy PLT's first entry is the binder's, and unlike the others. */
    add_row(builder, section->sh_addr, is_lazy ? 0 : rule_at_entry(0));
    if (is_lazy)
        add_plt_rows(builder, section->sh_addr + rule_plt_header_size, end,
                     rule_plt_pushed_at(file));
    add_run(builder, first_row, section->sh_addr, end);
}

/* A program linked against an older glibc has no rules for _start. */
static void add_entry_point(struct builder *builder, const struct elf_file *file)
{
    uint64_t start = elf_file_header(file)->e_entry;
    if (!elf_file_segment(file, PT_INTERP) || !is_addressable(start, rule_entry_point_size))
        return;
    uint64_t end = start + rule_entry_point_size;
    vec_for_each (run, &builder->runs)
        if (run->start > start && run->start < end)
            end = run->start;
    add_row(builder, start, UNWIND_ROOT);
    add_run(builder, builder->rows.count - 1, start, end);
}

static int compare_runs(const void *left, const void *right)
{
    const struct run *a = left;
    const struct run *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->first_row < b->first_row ? -1 : 1;
}

static void add_gap(unwind_words *gaps, uint32_t start, uint32_t end)
{
    if (gaps && start < end)
        vec_push(gaps, (uint64_t)start << 32 | end);
}

/* `gaps` may be NULL. */
static void finish(struct builder *builder, unwind_words *rows, unwind_words *gaps)
{
    uint32_t end = 0;
    if (builder->runs.count && !is_full(builder)) {
        qsort(builder->runs.items, builder->runs.count, sizeof(struct run), compare_runs);
        vec_reserve(rows, builder->rows.count + builder->runs.count + 1);
        rows_append(rows, unwind_row(0, 0));
        vec_for_each (run, &builder->runs) {
            if (run->start < end)
                continue;
            add_gap(gaps, end, run->start);
            for (size_t i = 0; i < run->row_count; i++)
                rows_append(rows, builder->rows.items[run->first_row + i]);
            end = run->end;
            rows_append(rows, unwind_row(end, 0));
        }
    }
    add_gap(gaps, end, UNWIND_MAX_ADDRESS);
    vec_deinit(&builder->rows);
    vec_deinit(&builder->runs);
}

void unwind_table_build_from_frames(unwind_words *rows, struct eh_frame *frames)
{
    struct builder builder = {0};
    add_functions(&builder, frames);
    finish(&builder, rows, NULL);
}

void unwind_table_build(unwind_words *rows, const struct elf_file *file)
{
    struct builder builder = {0};
    struct eh_frame frames;
    eh_frame_init(&frames, file);
    add_functions(&builder, &frames);
    eh_frame_deinit(&frames);
    add_entry_point(&builder, file);
    add_plt_section(&builder, file, ".plt", true);
    add_plt_section(&builder, file, ".plt.sec", false);
    add_plt_section(&builder, file, ".plt.got", false);
    bool fits = !is_full(&builder);
    if (!fits)
        elf_file_note_problem(file, "its unwind table has over %u rows", UNWIND_MAX_ROWS);
    unwind_words gaps = {0};
    finish(&builder, rows, &gaps);
    if (fits)
        undescribed_add_rules(rows, &gaps, file);
    vec_deinit(&gaps);
}
