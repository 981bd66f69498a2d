/* Goes through the values that follow a sample's record, one rule at a time. */
#pragma once

#include <stdint.h>

#include "context/rules.h"
#include "context_values.h"

/* What one rule found in one frame or fiber. */
struct finding {
    const struct rule_meaning *meaning;
    const struct context_value *parts[MAX_VALUE_PARTS + 1];
    size_t part_count;
    uint64_t run;  /* what identifies it, or zero */
    uint64_t hash; /* of the rule and its parts */
};

struct findings {
    const struct rule_set *set;
    const uint8_t *next;
    const uint8_t *end;
    bool may_lack_marker; /* known once the last has been taken */
};

/* False after the last. */
bool findings_next(struct findings *findings, struct finding *finding);

static inline const char *value_bytes(const struct context_value *value)
{
    return (const char *)(value + 1);
}

/* As Ruby would print it, and ending in "..." if it was cut; to free(). */
char *value_text(const struct context_value *value);
