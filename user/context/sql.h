/* Takes the literals and comments out of SQL, so that what is left can be stored and grouped. */
#pragma once

#include "context/sql_tokens.h"

/* The dialect of an Active Record adapter or a driver's connection, by the name of its class. */
enum sql_dialect sql_dialect_of_class(const char *name);

/*
 * `text` is any bytes. With `is_cut`, it is only the beginning of the query. The result ends in
 * "..." if it is cut, or if the rest could not be told from a literal. To free().
 */
char *sql_without_literals(const char *text, size_t length, bool is_cut, enum sql_dialect dialect);
