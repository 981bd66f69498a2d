/* The source of the sampled methods, for a page that was asked to hold it. */
#pragma once

#include "export/json_writer.h"
#include "export/report.h"

/*
 * Writes the list "listings", and says how much source that is. Returns for each site 1 + the index
 * of its listing, or 0; to free(). Call listing_prepare() first.
 */
uint32_t *html_write_source(struct json *json, const struct view *view, const text_list *folders);
