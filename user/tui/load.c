#include "tui/load.h"

#include "analysis/work.h"

#define MIB (1024.0 * 1024)

void load_add_row(struct load *load, const struct view *view, const struct row *row)
{
    uint64_t ns = row->amount.value;
    load->total_ns += ns;
    if (row->state == STATE_RUNNING || row->state == STATE_NOGVL || state_is_gc(row->state))
        load->cpu_ns += ns;
    else if (row->state == STATE_GVL_WAIT)
        load->gvl_wait_ns += ns;
    else if (state_is_blocking(row->state) && work_value(view->profile, row->context, WORK_QUERY))
        load->db_ns += ns;
    load->gc_ns += state_is_gc(row->state) ? ns : 0;
}

void load_add_reading(struct load *load, const struct reading *reading)
{
    load->gvl_wait_ns += reading->gvl_wait_ns;
    load->resident_bytes += reading->resident_bytes;
    load->lacks_gvl |= reading->lacks_gvl;
}

static struct formatted format_share(const struct load_format *format, const char *mark,
                                     uint64_t ns)
{
    struct formatted share;
    snprintf(share.text, sizeof(share.text), "%s%.0f%%", mark,
             format->span_ns ? 100.0 * (double)ns / (double)format->span_ns : 0);
    return share;
}

static struct formatted format_gvl_wait(const struct load_format *format, const struct load *load)
{
    return load->lacks_gvl && !load->gvl_wait_ns
               ? (struct formatted){"?"}
               : format_share(format, format->is_wall ? "" : "~", load->gvl_wait_ns);
}

static struct formatted format_memory(uint64_t bytes)
{
    struct formatted size = {"-"};
    if ((double)bytes >= 9999 * MIB)
        snprintf(size.text, sizeof(size.text), "%.1f GiB", (double)bytes / MIB / 1024);
    else if (bytes)
        snprintf(size.text, sizeof(size.text), "%.0f MiB", (double)bytes / MIB);
    return size;
}

void load_print_heading(FILE *out, const struct load_format *format)
{
    fprintf(out, "%5s %4s ", "CPU", "GC");
    if (format->columns & LOAD_GVL)
        fprintf(out, "%9s ", "GVL wait");
    if (format->columns & LOAD_DB)
        fprintf(out, "%8s ", "DB wait");
    if (format->columns & LOAD_MEMORY)
        fprintf(out, "%9s ", "Memory");
    fputc(' ', out);
}

void load_print_cells(FILE *out, const struct load_format *format, const struct load *load)
{
    fprintf(out, "%5s %4s ", format_share(format, "", load->cpu_ns).text,
            format_share(format, "", load->gc_ns).text);
    if (format->columns & LOAD_GVL)
        fprintf(out, "%9s ", format_gvl_wait(format, load).text);
    if (format->columns & LOAD_DB)
        fprintf(out, "%8s ", format_share(format, "", load->db_ns).text);
    if (format->columns & LOAD_MEMORY)
        fprintf(out, "%9s ", format_memory(load->resident_bytes).text);
    fputc(' ', out);
}

void load_print_words(FILE *out, const struct load_format *format, const struct load *load)
{
    fprintf(out, "CPU %s, GC %s", format_share(format, "", load->cpu_ns).text,
            format_share(format, "", load->gc_ns).text);
    if (format->columns & LOAD_GVL)
        fprintf(out, ", GVL wait %s", format_gvl_wait(format, load).text);
    if (format->columns & LOAD_MEMORY && load->resident_bytes)
        fprintf(out, ", memory %s", format_memory(load->resident_bytes).text);
}
