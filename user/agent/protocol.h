/* How to talk to one kind of store. A new kind is one of these, and a row in destination.c. */
#pragma once

#include "agent/labels.h"
#include "analysis/view.h"
#include "base/buffer.h"

/* As much of one series in one interval as goes in a request. */
struct series_part {
    const char *name;            /* "process_cpu", "wall", "memory" or "page_faults" */
    const series_labels *labels; /* of its processes */
    const struct view *view;     /* rows with the same context and state are neighbours */
};

struct request {
    byte_buffer body;
    size_t plain_size; /* of its profiles, before compression and base64 */
};

static inline void request_deinit(struct request *request)
{
    buffer_deinit(&request->body);
}

struct response {
    long status;
    const char *content_type; /* empty if there is none */
    const char *body;         /* its beginning, and then a NUL */
    size_t size;
};

enum push_outcome {
    PUSH_DELIVERED,
    PUSH_REJECTED,    /* the request must not be sent again */
    PUSH_FAILED,      /* the store may take it later, and may take another service's now */
    PUSH_UNREACHABLE, /* nothing was sent, so no other request would fare better */
};

struct protocol {
    const char *name;
    const char *path;
    const char *content_type;
    bool is_gzipped;        /* the body as a whole */
    bool joins_memory;      /* one profile holds every metric of memory */
    bool has_sample_labels; /* the store keeps a sample's labels, and not only a series' */
    size_t added_labels;    /* to each series, by the protocol or by Pyroscope behind it */

    /* What to say of an --every over LONG_INTERVAL_NS, or NULL. */
    const char *long_interval_warning;

    void (*encode)(const struct series_part *part, struct request *request);

    /* Fills `why` unless it is delivered, and then too if the store has a warning. */
    enum push_outcome (*judge)(const struct response *response, struct error *why);
};

/* Half of the age at which Pyroscope refuses a profile. */
#define LONG_INTERVAL_NS (1800 * NS_PER_S)

extern const struct protocol pyroscope_protocol, parca_protocol, otlp_protocol;

/* Each fills `why` for a response that is no receipt. `text` is what the store says of it. */
void protocol_describe_error(const struct response *response, const char *text, size_t size,
                             struct error *why);
void protocol_describe_no_receipt(const struct response *response, struct error *why);
