#include "agent/metrics_http.h"

#include <criterion/criterion.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nanoseconds.h"
#include "base/text.h"
#include "random.h"

#define METRICS "rbpf_samples_total 7\n"

Test(metrics_http, an_address_without_a_host_is_the_loopback)
{
    const char *cases[][3] = {
        {"9464", "127.0.0.1", "9464"},       {":9464", "127.0.0.1", "9464"},
        {"0.0.0.0:80", "0.0.0.0", "80"},     {"[::]:65535", "::", "65535"},
        {"fd00::7:9464", "fd00::7", "9464"}, {"web-1.example.com:0", "web-1.example.com", "0"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct listen_address address;
        cr_assert(listen_address_parse(&address, cases[i][0], &(struct error){0}));
        cr_expect_str_eq(address.host, cases[i][1]);
        cr_expect_str_eq(address.port, cases[i][2]);
    }
}

Test(metrics_http, other_addresses_are_refused)
{
    const char *cases[] = {"",      ":",     "localhost",        "0.0.0.0",    "65536",    "-1",
                           "[::1]", "[]:80", "http://host:9464", "80/metrics", "000000080"};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct error err;
        cr_assert(!listen_address_parse(&(struct listen_address){0}, cases[i], &err), "%s",
                  cases[i]);
        cr_expect(strstr(err.message, "is not PORT or HOST:PORT"));
    }
}

static long status_of(const char *request, const char *metrics, uint64_t age_s)
{
    AUTO_FREE char *response = metrics_response(request, metrics, age_s * NS_PER_S);
    return response ? strtol(response + strlen("HTTP/1.1 "), NULL, 10) : 0;
}

Test(metrics_http, statuses)
{
    cr_expect_eq(status_of("GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n", METRICS, 1), 200);
    cr_expect_eq(status_of("GET /metrics?a=b HTTP/1.0\n\n", METRICS, 1), 200);
    cr_expect_eq(status_of("GET /metrics HTTP/1.1\r\nHost: a\r\n", METRICS, 1), 0);
    cr_expect_eq(status_of("GET /metrics2 HTTP/1.1\r\n\r\n", METRICS, 1), 404);
    cr_expect_eq(status_of("POST /metrics HTTP/1.1\r\n\r\n", METRICS, 1), 405);
}

Test(metrics_http, an_agent_that_is_starting_or_hangs_is_not_up)
{
    cr_expect_eq(status_of("GET /metrics HTTP/1.1\r\n\r\n", NULL, 0), 503);
    cr_expect_eq(status_of("GET /metrics HTTP/1.1\r\n\r\n", METRICS, 29), 200);
    cr_expect_eq(status_of("GET /metrics HTTP/1.1\r\n\r\n", METRICS, 31), 503);
}

/* Whatever fills the buffer gets an answer, whose length is as it says. */
Test(metrics_http, any_request_ends_in_a_whole_response)
{
    const char *words[] = {"GET ", "HEAD ", "/metrics", " ", "?", "\r\n", "\n", "HTTP/1.1", "\xff"};
    const size_t word_count = ARRAY_SIZE(words);
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char request[MAX_REQUEST_BYTES + 16] = "";
        AUTO_FREE char *response = NULL;
        char *end = round % 2 ? request : stpcpy(request, "GET /metrics ");
        for (int i = 0; i < 12 && !response; i++) {
            size_t word = (size_t)(random_uniform(&seed) * (double)word_count);
            end = stpcpy(end, words[word]);
            response = metrics_response(request, METRICS, 0);
        }
        memset(end, 'a', MAX_REQUEST_BYTES - (size_t)(end - request));
        response = response ?: metrics_response(request, METRICS, 0);
        cr_assert(response);
        const char *body = strstr(response, "\r\n\r\n") + 4;
        size_t length = strtoul(strstr(response, "Length: ") + strlen("Length: "), NULL, 10);
        cr_assert_eq(strlen(body), text_starts_with(request, "HEAD ") ? 0 : length);
        cr_assert(!text_equal(body, METRICS) || text_starts_with(request, "GET /metrics"));
    }
}
