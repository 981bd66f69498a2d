/* OTLP's profiles over HTTP, in protobuf's binary form. */
#include <strings.h>

#include "agent/protocol.h"
#include "base/reader.h"
#include "base/text.h"
#include "export/deflater.h"
#include "export/otlp.h"
#include "import/pprof.h"

#define CONTENT_TYPE "application/x-protobuf"

// clang-format off
enum { RESPONSE_PARTIAL_SUCCESS = 1, PARTIAL_REJECTED_PROFILES = 1, PARTIAL_MESSAGE = 2 };
enum { STATUS_MESSAGE = 2 };
// clang-format on

/* rbpf's labels, and their names in OpenTelemetry's semantic conventions. */
static const struct series_label conventions[] = {
    {"service_name", "service.name"}, {"host", "host.name"},
    {"container", "container.id"},    {"pod_uid", "k8s.pod.uid"},
    {"pod", "k8s.pod.name"},          {"namespace", "k8s.namespace.name"},
    {"node", "k8s.node.name"},        {"ruby_version", "process.runtime.version"},
};

static const char *attribute_key(const char *label)
{
    for (size_t i = 0; i < ARRAY_SIZE(conventions); i++)
        if (text_equal(label, conventions[i].name))
            return conventions[i].value;
    return label;
}

/* One profile, since Pyroscope may take some of a request's and still answer 429. */
static void encode(const struct series_part *part, struct request *request)
{
    otlp_attributes resource = {0};
    vec_for_each (label, part->labels)
        vec_push(&resource, (struct otlp_attribute){attribute_key(label->name), label->value});
    vec_push(&resource, (struct otlp_attribute){"process.runtime.name", "ruby"});
    struct deflater deflater;
    deflater_init(&deflater, deflater_to_buffer, &request->body);
    otlp_encode(part->view, &resource, &deflater.input);
    request->plain_size = deflater.input.count;
    deflater_finish(&deflater);
    vec_deinit(&resource);
}

struct field {
    uint64_t number;
    struct reader bytes;
};

/* Leaves `found` as it is if the message lacks the field. False if this is no message. */
static bool find_field(struct reader message, uint64_t wanted, struct field *found)
{
    while (reader_left(&message)) {
        uint64_t tag = reader_varint(&message), type = tag & 7;
        struct field field = {0};
        if (type == WIRE_VARINT)
            field.number = reader_varint(&message);
        else if (type == WIRE_SIZED)
            field.bytes = reader_part(&message, reader_varint(&message));
        else if (type == WIRE_64_BIT || type == WIRE_32_BIT)
            reader_bytes(&message, type == WIRE_64_BIT ? 8 : 4);
        else
            return false;
        if (!(tag >> 3) || message.failed)
            return false;
        if (tag >> 3 == wanted)
            *found = field;
    }
    return true;
}

static bool is_protobuf(const struct response *response)
{
    return strncasecmp(response->content_type, CONTENT_TYPE, strlen(CONTENT_TYPE)) == 0;
}

static void describe(const struct response *response, const struct field *text, struct error *why)
{
    protocol_describe_error(response, (const char *)text->bytes.data ?: "", text->bytes.size, why);
}

/* A full success has no bytes, so only its type tells it from any other server's answer. */
static enum push_outcome judge_success(const struct response *response, struct error *why)
{
    struct field partial = {0}, rejected = {0}, text = {0};
    if (response->status != 200 || !is_protobuf(response) ||
        !find_field(reader_of(response->body, response->size), RESPONSE_PARTIAL_SUCCESS,
                    &partial) ||
        !find_field(partial.bytes, PARTIAL_REJECTED_PROFILES, &rejected) ||
        !find_field(partial.bytes, PARTIAL_MESSAGE, &text)) {
        protocol_describe_no_receipt(response, why);
        return PUSH_FAILED;
    }
    if (rejected.number || text.bytes.size)
        describe(response, &text, why);
    return rejected.number ? PUSH_REJECTED : PUSH_DELIVERED;
}

static enum push_outcome judge(const struct response *response, struct error *why)
{
    long status = response->status;
    if (status / 100 == 2)
        return judge_success(response, why);
    struct field text = {.bytes = reader_of(response->body, response->size)};
    if (is_protobuf(response))
        find_field(text.bytes, STATUS_MESSAGE, &text);
    describe(response, &text, why);
    /* The specification forbids trying again after any other error. */
    bool is_retryable = status < 400 || status == 429 || (status >= 502 && status <= 504);
    return is_retryable ? PUSH_FAILED : PUSH_REJECTED;
}

const struct protocol otlp_protocol = {
    .name = "otlp",
    .path = "/v1development/profiles",
    .content_type = CONTENT_TYPE,
    .is_gzipped = true,
    .has_sample_labels = true,
    .added_labels = 5, /* process.runtime.name, __name__, __delta__, __otel__ and service_name */
    .long_interval_warning = "if these profiles end up in Pyroscope, it refuses by default those "
                             "that began an hour ago",
    .encode = encode,
    .judge = judge,
};
