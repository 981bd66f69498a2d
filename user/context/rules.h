/* Compiles the frameworks' markers and the user's labels into rules for the walkers. */
#pragma once

#include "base/error.h"
#include "context/frameworks.h"
#include "context_rules.h"

#define MAX_LABELS 7
#define MAX_LABEL_LENGTH 127

/* The places in one value. */
#define MAX_VALUE_PARTS 4

/* All zeroes reads the frameworks' context, and no labels. */
struct label_options {
    const char *keys[MAX_LABELS]; /* each as --label takes it */
    size_t count;
    const char *when; /* a fiber-local variable without which no sample is taken, or NULL */
    bool no_context;
    bool with_drivers; /* the methods by which queries are counted are markers too */
};

enum rule_purpose {
    RULE_LABEL,
    RULE_WHEN,
    RULE_FRAMEWORK,
    RULE_FILE,   /* the top level of a file, whose path is the `require` */
    RULE_DRIVER, /* it is for the sampler alone */
};

/* What the loader is to make of a rule's values. */
struct rule_meaning {
    enum rule_purpose purpose;
    size_t label;                          /* an index of `label_names` */
    const struct framework_marker *marker; /* with RULE_FRAMEWORK */
    size_t part_count;                     /* the dialect of a query comes after these */
    char *texts[MAX_VALUE_PARTS + 1];      /* before each part, and after the last */
};

struct rule_set {
    struct context_rules rules;
    struct rule_meaning meanings[MAX_RULES];
    char *label_names[MAX_LABELS];
    size_t label_count;
};

/* Whether it is a KEY or a NAME=PLACE that --label can take. */
bool label_check(const char *text, struct error *err);

/* The same for a KEY alone. */
bool label_check_key(const char *key, struct error *err);

struct rule_set *rule_set_create(const struct label_options *options, struct error *err);
void rule_set_destroy(struct rule_set *set);
