#include "cmd/options.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "base/vec.h"
#include "cmd/exit_status.h"

#define HELP_COLUMN 26

/* getopt_long() reports the row at index i as FIRST_ROW + i, clear of every letter. */
#define FIRST_ROW (UCHAR_MAX + 1)

typedef VEC(struct option_row) row_list;

/* Lists the rows with those of their groups, and with offsets from the command's settings. */
static void flatten(const struct option_row *rows, size_t offset, row_list *list)
{
    for (const struct option_row *row = rows; row->action != ACTION_END; row++) {
        struct option_row copy = *row;
        copy.offset += offset;
        if (row->action == ACTION_GROUP)
            flatten(row->group, copy.offset, list);
        else
            vec_push(list, copy);
    }
}

/* Prints each line of `text`, the first after `first` and the others after `further`. */
static void print_lines(const char *text, const char *first, const char *further)
{
    for (const char *prefix = first; *text; prefix = further) {
        size_t length = strcspn(text, "\n");
        printf("%s%.*s\n", prefix, (int)length, text);
        text += length + (text[length] == '\n');
    }
}

static void print_flag(const struct option_row *row)
{
    char letter[] = {'-', row->letter, ',', '\0'};
    AUTO_FREE char *flag =
        xasprintf("  %3s --%s %s", row->letter ? letter : "", row->name, row->value ?: "");
    AUTO_FREE char *first = xasprintf("%-*s ", HELP_COLUMN - 1, flag);
    AUTO_FREE char *further = xasprintf("%*s", HELP_COLUMN, "");
    print_lines(row->help, first, further);
}

static void print_help(const row_list *rows)
{
    vec_for_each (row, rows) {
        if (row->name)
            print_flag(row);
        else
            fputs(row->help, stdout);
    }
}

/* The rows with tabs between their fields, from which packaging/manual makes its files. */
static void print_table(const row_list *rows)
{
    vec_for_each (row, rows) {
        if (!row->name) {
            print_lines(row->help, "text\t", "text\t");
            continue;
        }
        char letter[] = {'-', row->letter, '\0'};
        printf("flag\t%s\t--%s\t%s\t", row->letter ? letter : "", row->name, row->value ?: "");
        print_lines(row->help, "", "more\t");
    }
}

static bool is_flag(const struct option_row *row)
{
    return row->action != ACTION_HELP_ONLY;
}

static struct option *long_flags(const row_list *rows)
{
    struct option *flags = xcalloc(rows->count + 2, sizeof(*flags)), *next = flags;
    vec_for_each (row, rows)
        if (is_flag(row))
            *next++ = (struct option){row->name, row->value ? required_argument : no_argument, NULL,
                                      FIRST_ROW + (int)(row - rows->items)};
    *next = (struct option){"help", no_argument, NULL, 'h'};
    return flags;
}

static char *short_flags(const row_list *rows, enum operand_order order)
{
    char *letters = xcalloc(2 * rows->count + sizeof("+:h"), 1);
    char *end = stpcpy(letters, order == OPERANDS_LAST ? "+:h" : ":h");
    vec_for_each (row, rows) {
        if (!is_flag(row) || !row->letter)
            continue;
        *end++ = row->letter;
        if (row->value)
            *end++ = ':';
    }
    return letters;
}

/* NULL if what getopt_long() found is a mistake. */
static const struct option_row *row_of(const row_list *rows, int found)
{
    vec_for_each (row, rows)
        if (is_flag(row) && (found == row->letter || found == FIRST_ROW + (row - rows->items)))
            return row;
    return NULL;
}

/* Within a cluster of short flags, optind is still what it was before the call. */
static bool explain_mistake(int found, char **argv, int index_before, struct error *err)
{
    const char *word = argv[optind - 1];
    if (found == ':')
        return fail(err, "%s needs a value", word);
    if (optind == index_before || !text_starts_with(word, "--"))
        return fail(err, "unknown option -%c", optopt);
    if (optopt)
        return fail(err, "%.*s takes no value", (int)strcspn(word, "="), word);
    return fail(err, "unknown or ambiguous option %s", word);
}

static bool take(const struct option_row *row, void *settings, char *value, struct error *err)
{
    void *field = (char *)settings + row->offset;
    switch (row->action) {
    case ACTION_TRUE:
    case ACTION_FALSE:
        *(bool *)field = row->action == ACTION_TRUE;
        return true;
    case ACTION_TEXT:
        *(const char **)field = value;
        return true;
    case ACTION_DURATION:
        return parse_duration(value, field, err) || fail_within(err, "--%s", row->name);
    case ACTION_SIZE:
        return parse_size(value, field, err) || fail_within(err, "--%s", row->name);
    default:
        return row->take(field, value, err);
    }
}

/* Returns the status with which to exit, or -1 if the command should run. */
static int parse(const row_list *rows, void *settings, int argc, char **argv,
                 enum operand_order order)
{
    if (argc == 2 && text_equal(argv[1], HELP_TABLE_FLAG)) {
        print_table(rows);
        return STATUS_OK;
    }
    AUTO_FREE struct option *flags = long_flags(rows);
    AUTO_FREE char *letters = short_flags(rows, order);
    for (;;) {
        int before = optind;
        int found = getopt_long(argc, argv, letters, flags, NULL);
        if (found == -1)
            return -1;
        if (found == 'h') {
            print_help(rows);
            return STATUS_OK;
        }
        struct error err;
        const struct option_row *row = row_of(rows, found);
        if (!(row ? take(row, settings, optarg, &err) : explain_mistake(found, argv, before, &err)))
            return usage_error(argv[0], "%s", err.message);
    }
}

char **options_parse(const struct option_row *rows, void *settings, int argc, char **argv,
                     enum operand_order order)
{
    row_list list = {0};
    flatten(rows, 0, &list);
    int status = parse(&list, settings, argc, argv, order);
    vec_deinit(&list);
    if (status >= 0)
        exit(status);
    return argv + optind;
}
