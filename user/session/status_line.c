#include "session/status_line.h"

#include <string.h>
#include <sys/ioctl.h>

#include "base/alloc.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

static bool shown;

static bool may_draw(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb") &&
           (foreground < 0 || foreground == getpgrp());
}

static void cut_to_width(char *text, size_t columns)
{
    for (size_t length = strlen(text); text_width(text) > columns; text[length] = '\0')
        while ((text[--length] & 0xc0) == 0x80)
            ;
}

void status_line_show(const char *text)
{
    if (!may_draw())
        return;
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    AUTO_FREE char *line = text_printable(text);
    cut_to_width(line, size.ws_col ? size.ws_col - 1U : 79);
    /* The cursor goes back to the start, so that what a command prints takes the line's place. */
    fprintf(stderr, ERASE_LINE "%s\r", line);
    shown = true;
}

void status_line_clear(void)
{
    if (shown)
        fputs(ERASE_LINE, stderr);
    shown = false;
}

void status_line_message(const char *text)
{
    status_line_clear();
    message("%s", text);
}
