/* Takes the literals and comments out of SQL, so that what is left can be stored and grouped. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The marker that found the text may know which database it was for. */
enum sql_dialect {
    SQL_ANY,
    SQL_POSTGRESQL,
    SQL_MYSQL,
    SQL_SQLITE,
};

/* The dialect of an Active Record adapter or a driver's connection, by the name of its class. */
enum sql_dialect sql_dialect_of_class(const char *name);

/* `text` is any bytes. With `is_cut`, it is only the beginning of the query. To free(). */
char *sql_without_literals(const char *text, size_t length, bool is_cut, enum sql_dialect dialect);
