#include "agent/protocol.h"

#define MAX_QUOTED 300

void protocol_describe_error(const struct response *response, const char *text, size_t size,
                             struct error *why)
{
    AUTO_FREE char *line = xstrndup(text, size < MAX_QUOTED ? size : MAX_QUOTED);
    line[strcspn(line, "\r\n")] = '\0';
    fail(why, "status %ld%s%s", response->status, *line ? ", " : "", line);
}

void protocol_describe_no_receipt(const struct response *response, struct error *why)
{
    fail(why,
         "the answer (status %ld, %zu bytes of %.80s) is no receipt. Check --store and the URL",
         response->status, response->size,
         *response->content_type ? response->content_type : "no stated type");
}
