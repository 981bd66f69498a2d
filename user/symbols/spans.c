#include "symbols/spans.h"

bool spans_add(span_list *spans, uint64_t start, uint64_t size, uint64_t value)
{
    if (start > UINT32_MAX || size > UINT32_MAX - start || value > UINT32_MAX)
        return false;
    vec_push(spans, (struct span){(uint32_t)start, (uint32_t)size, (uint32_t)value});
    return true;
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

void spans_sort(span_list *spans)
{
    if (spans->count)
        qsort(spans->items, spans->count, sizeof(struct span), compare_spans);
}

const struct span *spans_before(const span_list *spans, uint64_t address)
{
    size_t low = 0;
    size_t high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &spans->items[low - 1] : NULL;
}

const struct span *spans_find(const span_list *spans, uint64_t address)
{
    const struct span *span = spans_before(spans, address);
    return span && address - span->start < span->size ? span : NULL;
}
