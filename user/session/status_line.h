/* One line on stderr that is rewritten in place, if that is a terminal in whose foreground we are.
 */
#pragma once

/* Takes any text, and cuts it to the terminal's width. */
void status_line_show(const char *text);
void status_line_clear(void);

/* Prints a message that stays, where the line was. */
void status_line_message(const char *text);
