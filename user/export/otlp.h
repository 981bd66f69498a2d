/* OpenTelemetry's ExportProfilesServiceRequest, as opentelemetry-proto 1.10 and 1.11 lay it out. */
#pragma once

#include "analysis/view.h"
#include "base/buffer.h"

struct otlp_attribute {
    const char *key;
    const char *value; /* valid UTF-8 */
};

typedef VEC(struct otlp_attribute) otlp_attributes;

/*
 * Appends a request with one resource and one profile, of the view's metric. A sample's attributes
 * are its state and its context's `labels`.
 */
void otlp_encode(const struct view *view, const otlp_attributes *resource, byte_buffer *request);
