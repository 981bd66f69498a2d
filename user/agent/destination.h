/* The profile store that the agent pushes to, and the requests that it takes. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* With rbpf's own labels and a program's, a series stays within Pyroscope's 30. */
#define MAX_GIVEN_LABELS 12
#define MAX_PROGRAM_LABELS 8
#define MAX_LABEL_BYTES 500 /* escaping may make that four times as long, and 2,048 are allowed */

struct protocol;

struct series_label {
    const char *name;
    const char *value;
};

typedef VEC(struct series_label) series_labels;

/* Each text is NULL unless the user gave it. */
struct destination {
    const char *url;
    const struct protocol *protocol;
    const char *service;
    const char *tenant;
    const char *credentials_path;
    const char *ca_path;
    const char *certificate_path;
    series_labels labels;
};

bool destination_set_protocol(struct destination *destination, const char *name, struct error *err);

/* Takes NAME=VALUE, which it cuts in two and keeps pointers into. */
bool destination_add_label(struct destination *destination, char *text, struct error *err);

/* Checks the whole, and tells the protocol from the URL if it was not given. */
bool destination_complete(struct destination *destination, struct error *err);
void destination_deinit(struct destination *destination);

/* Where to post, to free(). */
char *destination_endpoint(const struct destination *destination);

/* The JSON that pushes one gzipped pprof profile, to free(). */
char *destination_request(const struct destination *destination, const series_labels *labels,
                          const byte_buffer *pprof);

/* The value of the label, or NULL. */
const char *series_label_value(const series_labels *labels, const char *name);

/* The nearest name that both stores accept, to free(). */
char *series_label_name(const char *name);
