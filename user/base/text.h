/* Text that comes from a profiled program or a file: any bytes, which must stay mere text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* The length of the valid UTF-8 character that begins `text`, or 0. It stops at a NUL. */
size_t utf8_decode(const char *text, uint32_t *codepoint);

/* Controls, line separators, bidirectional overrides, and the two characters that XML forbids. */
bool is_unprintable(uint32_t c);

/* A copy in which each byte that is not part of valid UTF-8 is written as \xNN. */
char *text_valid(const char *text);

/* The same, also escaping control characters (line ends too) and those that reorder text. */
char *text_printable(const char *text);

/* Writes what text_printable() gives. */
void text_print(FILE *out, const char *text);

/* A copy that a shell reads as one word: as it is if that is safe, and otherwise quoted. */
char *text_shell_word(const char *text);

/* About how many columns of a terminal printable text takes. */
size_t text_width(const char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Whether it is one of the words of `list`, which has a space between each two. */
bool text_is_among(const char *word, const char *list);

/* Either may be NULL. */
bool text_equal(const char *a, const char *b);

/* Prints "rbpf: ", the message made printable, and a line end, to stderr. */
__attribute__((format(printf, 1, 2))) void message(const char *format, ...);
