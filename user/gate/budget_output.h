/* Measured budgets, in words and in JSON. `head` is the series that they were measured on. */
#pragma once

#include "export/json_writer.h"
#include "export/sheet.h"
#include "gate/budget.h"

/* To free(): a budget as its file would have it. */
char *describe_budget(const struct budget *budget);

/* To free(): what a budget used, or that nothing has its name. */
char *describe_usage(const struct budget *budget);

/* Their verdict, and a row for each. */
void budgets_put_table(struct sheet *sheet, const budget_list *budgets, const struct series *head);

/* Adds rows to an open table of two columns: what a note is on, and the note. */
void budgets_put_notes(struct sheet *sheet, const budget_list *budgets, const struct series *head);

void budgets_put_json(struct json *json, const char *key, const budget_list *budgets);

/* On stderr, since a report that goes to a file or a program may never be read. */
void budgets_warn_of_unseen(const budget_list *budgets);
