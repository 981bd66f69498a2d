/*
 * Pyroscope's push.v1.PushRequest and Parca's profilestore.v1alpha1.WriteRawRequest, in protobuf's
 * JSON form. Each is a list of series, which have labels and a gzipped pprof profile.
 */
#include <jansson.h>

#include "agent/protocol.h"
#include "base/line.h"
#include "base/nanoseconds.h"
#include "base/text.h"
#include "export/json_writer.h"
#include "export/pprof.h"

static char *base64(const byte_buffer *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = xmalloc(bytes->count / 3 * 4 + 5), *end = text;
    for (size_t at = 0; at < bytes->count; at += 3) {
        size_t left = bytes->count - at;
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < left ? bytes->items[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            *end++ = (char)(i <= left ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    *end = '\0';
    return text;
}

static void put_label(struct json *json, const char *name, const char *value)
{
    AUTO_FREE char *printable = text_printable(value);
    json_open(json, NULL, '{');
    json_text(json, "name", name);
    json_text(json, "value", printable);
    json_close(json, '}');
}

/* It leaves the list open. */
static void begin_labels(struct json *json, const struct series_part *part)
{
    json_open(json, "labels", '[');
    put_label(json, "__name__", part->name);
    vec_for_each (label, part->labels)
        put_label(json, label->name, label->value);
}

/* Returns its size before compression. */
static size_t put_profile(struct json *json, const struct view *view, bool with_labels)
{
    CLEANUP(buffer_deinit) byte_buffer gzip = {0};
    size_t size = pprof_encode(view, with_labels, &gzip);
    AUTO_FREE char *encoded = base64(&gzip);
    json_open(json, "samples", '[');
    json_open(json, NULL, '{');
    json_text(json, "rawProfile", encoded);
    json_close(json, '}');
    json_close(json, ']');
    return size;
}

/* Pyroscope takes or refuses each series of a request by itself, so a request has only one. */
static size_t put_pyroscope_series(struct json *json, const struct series_part *part)
{
    struct profile stamped = *part->view->profile;
    struct view view = *part->view;
    view.profile = &stamped;
    if (stamped.duration_ns > LONG_INTERVAL_NS)
        stamped.start_unix_ns += stamped.duration_ns / 2;

    json_open(json, NULL, '{');
    begin_labels(json, part);
    /* Its older storage would take allocations for running totals, as Go's are, and subtract. */
    if (view_is_of_objects(&view))
        put_label(json, "__delta__", "false");
    json_close(json, ']');
    size_t size = put_profile(json, &view, true);
    json_close(json, '}');
    return size;
}

static void put_sample_labels(struct json *json, const struct profile *profile,
                              const struct row *row)
{
    put_label(json, "state", state_name(row->state));
    uint32_t id = profile->contexts.items[row->context].labels;
    for (; id; id = profile->labels.items[id].previous)
        put_label(json, profile_text(profile, profile->labels.items[id].key),
                  profile_text(profile, profile->labels.items[id].value));
}

/* Parca drops the labels of samples, so each set is a series. It takes a request whole or not. */
static size_t put_parca_series(struct json *json, const struct series_part *part)
{
    size_t size = 0;
    struct view view = *part->view;
    for (struct row *row = view.rows.items, *end = row + view.rows.count; row < end;) {
        struct row *first = row;
        while (row < end && row->context == first->context && row->state == first->state)
            row++;
        view.rows.items = first;
        view.rows.count = (size_t)(row - first);
        json_open(json, NULL, '{');
        json_open(json, "labels", '{');
        begin_labels(json, part);
        put_sample_labels(json, view.profile, first);
        json_close(json, ']');
        json_close(json, '}');
        size += put_profile(json, &view, false);
        json_close(json, '}');
    }
    return size;
}

static void encode(const struct series_part *part, struct request *request,
                   size_t (*put_series)(struct json *, const struct series_part *))
{
    struct line lines;
    struct json json = {.out = line_begin(&lines)};
    json_open(&json, NULL, '{');
    json_open(&json, "series", '[');
    request->plain_size = put_series(&json, part);
    json_close(&json, ']');
    json_close(&json, '}');
    char *text = lines_end(&lines);
    request->body = (byte_buffer){(uint8_t *)text, lines.size, lines.size};
}

static void encode_for_pyroscope(const struct series_part *part, struct request *request)
{
    encode(part, request, put_pyroscope_series);
}

static void encode_for_parca(const struct series_part *part, struct request *request)
{
    encode(part, request, put_parca_series);
}

/* Both answer with a message that has no fields yet. Errors have a code, or are some gateway's. */
static bool is_receipt(const struct response *response)
{
    json_t *reply = json_loadb(response->body, response->size, 0, NULL);
    bool is_plain_object = json_is_object(reply) && !json_object_get(reply, "code") &&
                           !json_object_get(reply, "error") && !json_object_get(reply, "errors");
    json_decref(reply);
    return response->status == 200 && is_plain_object;
}

static enum push_outcome judge(const struct response *response, struct error *why)
{
    long status = response->status;
    if (is_receipt(response))
        return PUSH_DELIVERED;
    if (status / 100 == 2)
        protocol_describe_no_receipt(response, why);
    else
        protocol_describe_error(response, response->body, response->size, why);
    /* Only these find fault with the profile. A wrong password or path can be mended. */
    return status == 400 || status == 413 || status == 422 ? PUSH_REJECTED : PUSH_FAILED;
}

const struct protocol pyroscope_protocol = {
    .name = "pyroscope",
    .path = "/push.v1.PusherService/Push",
    .content_type = "application/json",
    .joins_memory = true,
    .has_sample_labels = true,
    .added_labels = 2, /* __name__ and __delta__ */
    .long_interval_warning =
        "by default Pyroscope refuses a profile whose time is an hour ago. Intervals this long "
        "carry the time of their middle, and an outage of 30 minutes may lose one",
    .encode = encode_for_pyroscope,
    .judge = judge,
};

const struct protocol parca_protocol = {
    .name = "parca",
    .path = "/api/profiles/writeraw",
    .content_type = "application/json",
    .joins_memory = true,
    .added_labels = 1,
    .encode = encode_for_parca,
    .judge = judge,
};
