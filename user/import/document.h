/*
 * A JSON or Marshal file that is being read into a profile. Both become Jansson's values, so one
 * importer serves a profiler that writes both.
 *
 * The getters take NULL. One that finds the wrong thing fails the document, which keeps the first
 * such error, and returns zero or NULL. So an importer only asks document_is_sound() in its loops.
 */
#pragma once

#include <jansson.h>

#include "profile/profile.h"
#include "store/input.h"

/* What the values of one file may take in memory. */
#define DOCUMENT_MAX_MEMORY (4ULL << 30)

struct document {
    json_t *root;
    struct profile *profile;
    struct error *err;
    bool failed;
    struct map processes; /* by a hash of the pid and the title */
};

void document_init(struct document *document, struct profile *profile, struct error *err);
void document_deinit(struct document *document);

/* Whether a file that begins so is a JSON object. */
bool looks_like_json(const uint8_t *bytes, size_t size);

/* Sets the root from the rest of the input. A byte that is not UTF-8 becomes the text \xNN. */
bool document_parse_json(struct document *document, struct input *input);

/* For when Jansson could not make a value, as it is held to DOCUMENT_MAX_MEMORY. */
bool document_fail_for_memory(struct document *document);

/* Says that `what`, such as a key, is missing or wrong. Returns false. */
bool document_fail(struct document *document, const char *what);

/* Whether nothing has failed, and the profile is within its limits. */
bool document_is_sound(struct document *document);

/* The array or object that `object` must have under `key`. */
json_t *document_array(struct document *document, const json_t *object, const char *key);
json_t *document_object(struct document *document, const json_t *object, const char *key);

/* A whole number below 2^56. */
uint64_t document_count(struct document *document, const json_t *value, const char *what);

/* A number that is not negative, times `scale` and rounded. It is below 2^62. */
uint64_t document_scaled(struct document *document, const json_t *value, uint64_t scale,
                         const char *what);

/* The item at `index`, which must have one. */
json_t *document_item(struct document *document, const json_t *array, const json_t *index,
                      const char *what);
uint32_t document_id(struct document *document, const id_list *ids, const json_t *index,
                     const char *what);

/* The rest never fail: what is absent or of another type gives zero or NULL. */

/* The profile's own copy of a string. */
const char *document_text(struct document *document, const json_t *value);

/* The same for a string, a number or a truth value, as a string's id. */
uint32_t document_scalar(struct document *document, const json_t *value);

/* A number such as a pid or a rate, which may be spelt as a string. */
uint64_t document_number(const json_t *value);

int32_t document_line(const json_t *value);

/* The same id for the same pid and title, which may be NULL. */
uint32_t document_process(struct document *document, uint64_t pid, const char *title);

static inline const char *member_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}
