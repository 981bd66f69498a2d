/* The profile store that the agent pushes to. */
#pragma once

#include "agent/protocol.h"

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
