/* The terminal of `rbpf top`: it draws a page, and turns keys into settings. */
#pragma once

#include "tui/page.h"

struct screen;

enum screen_event {
    SCREEN_IDLE,
    SCREEN_REDRAW,   /* the page stays the same */
    SCREEN_NEW_PAGE, /* it needs making anew */
    SCREEN_PAUSE,    /* or go on */
    SCREEN_QUIT,
};

/* NULL unless `out` is a terminal that can move its cursor. Keys come from /dev/tty. */
struct screen *screen_create(FILE *out);

/* Gives the terminal back as it was. Accepts NULL. */
void screen_destroy(struct screen *screen);

/* `note` may be NULL. With `afresh`, it wipes out whatever another program has written. */
void screen_draw(struct screen *screen, const struct page *page, bool paused, const char *note,
                 bool afresh);

/* Takes one key, if there is one. `page` is the one drawn last. */
enum screen_event screen_take_key(struct screen *screen, const struct page *page,
                                  struct page_settings *settings);
