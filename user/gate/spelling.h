/* Names as people type and paste them, beside the names that a profile has. */
#pragma once

/*
 * A copy in which no-break and other Unicode spaces are plain ones, and which lacks the characters
 * that cannot be seen, such as a byte order mark.
 */
char *spelling_plain(const char *text);

/* Takes off the quotes or backticks around `text`, in place. */
char *spelling_unquote(char *text);

enum resemblance {
    RESEMBLANCE_NONE,
    RESEMBLANCE_SIMILAR,  /* it may be meant, but `typed` could also name something else */
    RESEMBLANCE_MISTYPED, /* `typed` is that name in another case, or with punctuation around it */
};

/* How `typed` relates to a `name` that it does not equal. */
enum resemblance spelling_of_method(const char *typed, const char *name);
enum resemblance spelling_of_gem(const char *typed, const char *name);
enum resemblance spelling_of_work(const char *typed, const char *name); /* endpoint, job or test */

#define SPELLING_FAR 4

/*
 * How many bytes must be added, dropped, changed or swapped with the next to make one of the other,
 * whatever their case. SPELLING_FAR if that is so many, or more than a quarter of `typed`.
 */
unsigned spelling_distance(const char *typed, const char *name);
