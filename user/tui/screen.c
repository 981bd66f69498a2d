#include "tui/screen.h"

#include <curses.h>
#include <locale.h>

#include "base/text.h"

#define HEAD_LINES 4
#define FOOT_LINES 2
#define ESCAPE 27
#define ESCAPE_DELAY_MS 25

#define KEYS                                                                             \
    "q quit  b by  m mine  i idle  s sort  p process  t thread  n native  Space pause  " \
    "Enter open  Esc back"

struct screen {
    SCREEN *terminal;
    FILE *keys;
    uint64_t followed; /* the key of the row that the user has moved to, wherever it goes */
    size_t cursor;
    size_t top;
    VEC(uint64_t) trail; /* the methods through whose callers the user has come */
};

struct screen *screen_create(FILE *out)
{
    FILE *keys = isatty(fileno(out)) ? fopen("/dev/tty", "re") : NULL;
    if (!keys)
        return NULL;
    struct screen *screen = xcalloc(1, sizeof(*screen));
    screen->keys = keys;
    setlocale(LC_CTYPE, "");
    screen->terminal = newterm(NULL, out, keys);
    if (!screen->terminal || !tigetstr("cup")) {
        screen_destroy(screen);
        return NULL;
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    return screen;
}

void screen_destroy(struct screen *screen)
{
    if (!screen)
        return;
    if (screen->terminal) {
        endwin();
        delscreen(screen->terminal);
    }
    fclose(screen->keys);
    vec_deinit(&screen->trail);
    free(screen);
}

/* Inserting, unlike adding, cuts at the right edge rather than wraps. */
static void draw_line(int line, attr_t look, const char *text)
{
    if (mvinsstr(line, 0, text) != ERR)
        mvchgat(line, 0, -1, look, 0, NULL);
}

static size_t rows_that_fit(void)
{
    return LINES > HEAD_LINES + FOOT_LINES ? (size_t)(LINES - HEAD_LINES - FOOT_LINES) : 1;
}

static void place_cursor(struct screen *screen, const struct page *page)
{
    for (size_t i = 0; screen->followed && i < page->rows.count; i++)
        if (page->rows.items[i].key == screen->followed)
            screen->cursor = i;
    if (screen->cursor >= page->rows.count)
        screen->cursor = page->rows.count ? page->rows.count - 1 : 0;
    size_t fit = rows_that_fit();
    if (screen->top > screen->cursor || page->rows.count <= fit)
        screen->top = page->rows.count <= fit ? 0 : screen->cursor;
    if (screen->top + fit <= screen->cursor)
        screen->top = screen->cursor + 1 - fit;
}

void screen_draw(struct screen *screen, const struct page *page, bool paused, const char *note,
                 bool afresh)
{
    place_cursor(screen, page);
    erase();
    clearok(stdscr, afresh);
    AUTO_FREE char *summary = xasprintf("%s%s", paused ? "PAUSED  " : "", page->status);
    draw_line(0, A_BOLD, summary);
    draw_line(1, A_NORMAL, page->memory);
    draw_line(2, A_NORMAL, page->subject);
    draw_line(3, A_BOLD | A_UNDERLINE, page->heading);
    for (size_t i = screen->top; i < page->rows.count && i < screen->top + rows_that_fit(); i++)
        draw_line(HEAD_LINES + (int)(i - screen->top), i == screen->cursor ? A_REVERSE : A_NORMAL,
                  page->rows.items[i].text);
    if (LINES > HEAD_LINES + FOOT_LINES) {
        AUTO_FREE char *printable = text_printable(note ?: "");
        draw_line(LINES - 2, A_DIM, printable);
        draw_line(LINES - 1, A_BOLD, KEYS);
    }
    refresh();
}

static enum screen_event move_by(struct screen *screen, const struct page *page, long rows)
{
    long wanted = (long)screen->cursor + rows, last = (long)page->rows.count - 1;
    wanted = wanted > last ? last : wanted;
    screen->cursor = wanted < 0 ? 0 : (size_t)wanted;
    screen->followed = screen->cursor ? page->rows.items[screen->cursor].key : 0;
    return SCREEN_REDRAW;
}

static enum screen_event turn_to(struct screen *screen, struct page_settings *settings,
                                 enum page_kind kind, uint64_t followed)
{
    settings->kind = kind;
    screen->followed = followed;
    screen->cursor = screen->top = 0;
    if (kind != PAGE_CALLERS)
        screen->trail.count = 0;
    return SCREEN_NEW_PAGE;
}

static enum screen_event choose(struct screen *screen, const struct page *page,
                                struct page_settings *settings)
{
    if (!page->rows.count)
        return SCREEN_IDLE;
    uint64_t key = page->rows.items[screen->cursor].key;
    switch (settings->kind) {
    case PAGE_PROCESSES:
        settings->process = key;
        settings->thread = 0;
        return turn_to(screen, settings, PAGE_METHODS, 0);
    case PAGE_THREADS:
        settings->thread = key;
        return turn_to(screen, settings, PAGE_METHODS, 0);
    case PAGE_WORK:
        settings->work = key;
        settings->work_key = settings->by;
        return turn_to(screen, settings, PAGE_METHODS, 0);
    default:
        if (settings->kind == PAGE_METHODS && settings->mine)
            return SCREEN_IDLE;
        if (settings->kind == PAGE_CALLERS)
            vec_push(&screen->trail, settings->method);
        settings->method = key;
        return turn_to(screen, settings, PAGE_CALLERS, 0);
    }
}

static enum screen_event go_back(struct screen *screen, struct page_settings *settings)
{
    uint64_t left = settings->kind == PAGE_CALLERS ? settings->method : 0;
    if (screen->trail.count) {
        settings->method = screen->trail.items[--screen->trail.count];
        return turn_to(screen, settings, PAGE_CALLERS, left);
    }
    if (settings->kind == PAGE_METHODS && settings->work) {
        left = settings->work;
        settings->work = 0;
        settings->by = settings->work_key;
        return turn_to(screen, settings, PAGE_WORK, left);
    }
    if (settings->kind == PAGE_METHODS && settings->thread)
        settings->thread = 0;
    else if (settings->kind == PAGE_METHODS)
        settings->process = 0;
    return turn_to(screen, settings, PAGE_METHODS, left);
}

/* It goes through the keys that samples have, and then back to the methods. */
static enum screen_event group_by_next(struct screen *screen, const struct page *page,
                                       struct page_settings *settings)
{
    static const enum work_key order[] = {WORK_ENDPOINT, WORK_JOB, WORK_TEST, WORK_QUERY,
                                          WORK_REQUIRE};
    /* With none at all, an empty list says so better than a key that does nothing. */
    unsigned present = page->work_keys ?: 1U << WORK_ENDPOINT;
    bool has_passed = settings->kind != PAGE_WORK;
    for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
        if (has_passed && present & 1U << order[i]) {
            settings->by = order[i];
            return turn_to(screen, settings, PAGE_WORK, 0);
        }
        has_passed |= order[i] == settings->by;
    }
    return turn_to(screen, settings, PAGE_METHODS, 0);
}

static long rows_moved_by(int key, const struct page *page)
{
    switch (key) {
    case KEY_DOWN:
    case 'j':
        return 1;
    case KEY_UP:
    case 'k':
        return -1;
    case KEY_NPAGE:
        return (long)rows_that_fit();
    case KEY_PPAGE:
        return -(long)rows_that_fit();
    case KEY_END:
        return (long)page->rows.count;
    case KEY_HOME:
        return -(long)page->rows.count;
    default:
        return 0;
    }
}

enum screen_event screen_take_key(struct screen *screen, const struct page *page,
                                  struct page_settings *settings)
{
    int key = getch();
    switch (key) {
    case ERR:
        return SCREEN_IDLE;
    case 'q':
        return SCREEN_QUIT;
    case ' ':
        return SCREEN_PAUSE;
    case 's':
        settings->order = settings->order == BY_SELF ? BY_TOTAL : BY_SELF;
        settings->mine = false;
        return turn_to(screen, settings, PAGE_METHODS, 0);
    case 'n':
        settings->native = !settings->native;
        settings->mine = false;
        return turn_to(screen, settings, PAGE_METHODS, 0);
    case 'm':
        settings->mine = !settings->mine || settings->kind != PAGE_METHODS;
        return turn_to(screen, settings, PAGE_METHODS, 0);
    case 'i':
        settings->with_idle = !settings->with_idle;
        return SCREEN_NEW_PAGE;
    case 'b':
        return group_by_next(screen, page, settings);
    case 'p':
        return turn_to(screen, settings, PAGE_PROCESSES, settings->process);
    case 't':
        return turn_to(screen, settings, PAGE_THREADS, settings->thread);
    case '\n':
    case KEY_ENTER:
    case KEY_RIGHT:
        return choose(screen, page, settings);
    case ESCAPE:
    case KEY_LEFT:
    case KEY_BACKSPACE:
        return go_back(screen, settings);
    default: /* KEY_RESIZE among them */
        return move_by(screen, page, rows_moved_by(key, page));
    }
}
