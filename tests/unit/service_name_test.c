#include <criterion/criterion.h>

#include "agent/service.h"
#include "base/text.h"
#include "proc/pod.h"
#include "process/app_name.h"
#include "process/service_name.h"
#include "process/title.h"
#include "random.h"

struct example {
    const char *given;
    const char *expected;
};

static void check_one(const char *given, char *result, const char *expected)
{
    cr_expect(text_equal(result, expected), "'%s' gave '%s', not '%s'", given ?: "NULL",
              result ?: "NULL", expected ?: "NULL");
    free(result);
}

static void check(char *(*function)(const char *), const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        check_one(examples[i].given, function(examples[i].given), examples[i].expected);
}

Test(service_name, role_is_no_option_version_or_number)
{
    static const struct example examples[] = {
        {"ruby -I lib a.rb", "a.rb"},
        {"ruby -Ilib -rjson a.rb -I b", "a.rb"},
        {"ruby -r bundler/setup b.rb", "b.rb"},
        {"/usr/bin/ruby3.1 -C /srv/app -E utf-8 bin/c.rb 7", "c.rb"},
        {"ruby -wI lib -W0 -W:no-deprecated -Ku -x a.rb", "a.rb"},
        {"ruby --disable gems --enable=yjit --encoding utf-8 --yjit -- a.rb", "a.rb"},
        {"ruby -S puma -C config/puma.rb", "puma"},
        {"ruby -e secret", "ruby"},
        {"ruby -ne secret", "ruby"},
        {"ruby -esecret file", "ruby"},
        {"ruby - secret", "ruby"},
        {"ruby -I", "ruby"},
        {"", "ruby"},
        {NULL, "ruby"},
        {"ruby 2025_01_backfill-2.rb", "2025_01_backfill-2.rb"},
        {"ruby /usr/bin/bundle3.1 exec sidekiq -q mail", "sidekiq"},
        {"ruby /usr/bin/bundle install", "bundle"},
        {"puma 6.4.2 (tcp://0.0.0.0:3000) [shop]", "puma"},
        {"puma: cluster worker 11: 812 [shop]", "puma"},
        {"unicorn worker[3] -c config/unicorn.rb", "unicorn"},
        {"Passenger RubyApp: /srv/shop/current (production)", "Passenger"},
        {"resque-2.6.0: Waiting for mail", "resque"},
        {"resque-3.0.0.beta1: Forked 12 at 1740837600", "resque"},
        {"resque-scheduler-4.10.2[production]: Schedules Loaded", "resque-scheduler"},
        {"solid-queue-worker(1.1.0): waiting", "solid-queue"},
        {"solid-queue-fork-supervisor(1.7.2): supervising 3, 4", "solid-queue"},
        {"good_job subprocess 2", "good_job"},
        {"delayed_job.3", "delayed_job"},
        {"worker-12", "worker"},
        {"send-2fa", "send-2fa"},
        {"ruby bin/rake db:migrate VERSION=3", "rake-db"},
        {"ruby bin/rake TOKEN=secret environment import[3]", "rake-import"},
        {"ruby bin/rake -f /secret/Rakefile", "rake"},
        {"ruby bin/rake environment resque:work", "resque"},
        {"ruby bin/rails solid_queue:start", "solid-queue"},
        {"ruby bin/rails runner secret", "rails-runner"},
    };
    check(title_role, examples, ARRAY_SIZE(examples));
}

Test(service_name, tags)
{
    static const struct example examples[] = {
        {"puma 6.4.2 (tcp://[::]:3000) [my shop]", "my shop"},
        {"puma 6.4.2 (tcp://[::]:3000)", NULL},
        {"puma 6.4.2 (tcp://0.0.0.0:3000) [cut sho", NULL},
        {"puma: cluster worker 0: 812 [shop]", "shop"},
        {"sidekiq 7.2.4 shop [3 of 5 busy] stopping", "shop"},
        {"sidekiq 7.2.4 [3 of 5 busy]", NULL},
        {"sidekiq -q mail [x]", NULL},
        {"good_job supervisor [2 subprocesses]", NULL},
    };
    check(title_tag, examples, ARRAY_SIZE(examples));
    check_one("own", app_name_of_tag("shop-eu 3fa9c2e", "/rails/"), "shop-eu");
    check_one("default", app_name_of_tag("myapp", "/myapp/"), NULL);
    check_one("release", app_name_of_tag("41", "/srv/shop/releases/42/"), NULL);
    check_one("stage", app_name_of_tag("production", NULL), NULL);
}

Test(service_name, folders)
{
    static const struct example examples[] = {
        {"/srv/shop/", "shop"},
        {"/srv/shop-2/", "shop-2"},
        {"/var/www/shop/current/", "shop"},
        {"/var/www/shop/releases/20250301140000/", "shop"},
        {"/var/www/shop/releases/20250301140000 (deleted)/", "shop"},
        {"/var/www/shop/releases/blue/", "shop"},
        {"/var/www/shop/releases/42/api/", "shop-api"},
        {"/opt/shop-1.12.0/", "shop"},
        {"/opt/shop_2025-03-01/", "shop"},
        {"/opt/shop/3fa9c2e1/", "shop"},
        {"/opt/defaced/", "defaced"},
        {"/api/", "api"},
        {"/app/", NULL},
        {"/rails/", NULL},
        {"/usr/src/app/", NULL},
        {"/var/app/current/", NULL},
    };
    check(app_name_of_folder, examples, ARRAY_SIZE(examples));
}

Test(service_name, workloads)
{
    static const struct example examples[] = {
        {"shop-web-7d9f8b6c5-x2x4k", "shop-web"},
        {"shop-2-5c4f7b9d88-bcdfg", "shop-2"},
        {"shop-agent-x2x4k", "shop-agent"},
        {"shop-mailer-12", "shop-mailer"},
        {"nightly-29013840-x2x4k", "nightly"},
        {"import-7-x2x4k", "import"},
        {"shop-admin", "shop-admin"},
        {"x2x4k", "x2x4k"},
    };
    check(pod_workload, examples, ARRAY_SIZE(examples));
    check_one("common", app_name_of_pod("web-7d9f8b6c5-x2x4k", "shop"), "shop-web");
    check_one("own", app_name_of_pod("blog-7d9f8b6c5-x2x4k", "shop"), "blog");
    check_one("of a deploy", app_name_of_pod("migrate-3fa9c2e-x2x4k", "shop"), "migrate");
}

static void fill(char *text, size_t length, const char *characters, uint64_t *seed)
{
    for (size_t i = 0; i < length; i++)
        text[i] = characters[(size_t)(random_uniform(seed) * (double)strlen(characters))];
    text[length] = '\0';
}

/* As the API server names a Deployment's pods: it cuts all before the suffix to 58 characters. */
Test(service_name, every_pod_of_a_deployment_has_its_name)
{
    uint64_t seed = 1;
    for (size_t round = 0; round < 3000; round++) {
        char deployment[64], hash[11], suffix[6];
        fill(deployment, 1 + round % 62, "aeiou", &seed);
        fill(hash, 8 + round % 3, "456789bcdf", &seed);
        fill(suffix, 5, "bcdfghjklmnpqrstvwxz2456789", &seed);
        AUTO_FREE char *base = xasprintf("%s-%s-", deployment, hash);
        AUTO_FREE char *pod = xasprintf("%.58s%s", base, suffix);
        deployment[58] = '\0';
        check_one(pod, pod_workload(pod), deployment);
    }
}

Test(service_name, sources)
{
    static const struct example rails[] = {
        {"require 'rails'\n\nmodule MyShop\n  class Application < Rails::Application\n", "my-shop"},
        {"\xef\xbb\xbfmodule\tAPIShop2 # x\r\n\r\nclass Application<::Rails::Application\r\n",
         "api-shop2"},
        {"module Patch\nend\n# module Old\nmodule Shop\nclass Application < Rails::Application",
         "shop"},
        {"class Blog < Rails::Application\n", "blog"},
        {"class Shop::Application < Rails::Application\n", "shop"},
        {"module App\n  class Application < Rails::Application\n", NULL},
        {"module Shop\n  class Other # < Rails::Application\n", NULL},
    };
    static const struct example rackup[] = {
        {"require './app'\nrun Shop::API\n", "shop"},
        {"run(Billing.freeze.app)\r\n", "billing"},
        {"run Rails.application\n", NULL},
        {"run Sinatra::Application\n", NULL},
        {"run ->(env) { Secret }\n", NULL},
        {"running Shop\n", NULL},
    };
    check(app_name_of_rails, rails, ARRAY_SIZE(rails));
    check(app_name_of_rackup, rackup, ARRAY_SIZE(rackup));
}

Test(service_name, resource_attributes)
{
    static const struct example examples[] = {
        {"service.name=shop", "shop"},
        {"a=b , service.name = my%20shop%2C%3d ,c=d=e,", "my shop,="},
        {"service.name=first,service.name=last", "last"},
        {"service.namespace=a,my.service.name=b,c=service.name=d", NULL},
        {"service.name=", NULL},
        {"service.name=shop,broken", NULL},
        {"service.name=shop,a=%4", NULL},
        {"service.name=sh%00op", NULL},
    };
    check(service_name_in_attributes, examples, ARRAY_SIZE(examples));
}

Test(service_name, units)
{
    static const char *const own[] = {"shop-web", "puma", "sidekiq@2", "run-reports", "cron-shop"};
    static const char *const others[] = {"",         "cron",   "ssh@3-10.0.0.1:22", "run-u12",
                                         "run-r0af", "docker", "run-p812-i813"};
    for (size_t i = 0; i < ARRAY_SIZE(own); i++)
        cr_expect(unit_names_a_service(own[i]), "%s", own[i]);
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        cr_expect(!unit_names_a_service(others[i]), "%s", others[i]);
}

static void take_service_name(void *context, const char *name, const char *value)
{
    if (text_equal(name, "service_name"))
        *(char **)context = xstrdup(value);
}

Test(service_name, a_process_stored_without_one_goes_by_its_unit_or_program)
{
    static const struct example examples[] = {
        {"/system.slice/shop-web.service", "shop-web"},
        {"/system.slice/cron.service", "cron"},
        {"/", "rake"},
    };
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
        struct process process = {
            .title = "ruby bin/rake db:migrate", .cgroup = examples[i].given, .root = "/srv/shop/"};
        char *name = NULL;
        service_labels(&profile, &process, take_service_name, &name);
        check_one(examples[i].given, name, examples[i].expected);
    }
}

Test(service_name, any_text_gives_a_name_or_none)
{
    static const char *const pieces[] = {
        "puma ",    "sidekiq 7", "ruby ", "rake ", "run ", "class ", "service.name=",
        "releases", " ",         "-",     "/",     "[",    "]",      ":",
        "(",        ".",         "%",     ",",     "1",    "A",      "e",
        "I",        "v",         "\n",    "\xff",  "x2x4k"};
    char *(*const functions[])(const char *) = {
        title_role,        title_program,      title_tag,    app_name_of_folder,
        app_name_of_rails, app_name_of_rackup, pod_workload, service_name_in_attributes};
    size_t piece_count = ARRAY_SIZE(pieces);
    uint64_t seed = 2;
    for (size_t round = 0; round < 20000; round++) {
        char text[256], *end = text;
        for (size_t i = 0; i <= round % 12; i++)
            end = stpcpy(end, pieces[(size_t)(random_uniform(&seed) * (double)piece_count)]);
        AUTO_FREE char *exact = xstrdup(text);
        for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
            AUTO_FREE char *name = functions[i](exact);
            if (i < 2 && (!name || !*name))
                cr_assert_fail("no role for '%s'", exact);
        }
    }
}

/* A process's memory: `environ`, then its array, then the strings. */
#define BASE 0x10000
struct image {
    uint64_t words[64];
    char strings[3584];
    unsigned reads;
    unsigned changing_read; /* at which the first variable is set anew */
};

static bool read_image(void *context, uint64_t address, void *into, size_t size)
{
    struct image *image = context;
    if (++image->reads == image->changing_read)
        image->words[1] = image->words[2];
    if (address < BASE || address - BASE > offsetof(struct image, reads) - size)
        return false;
    memcpy(into, (char *)image + (address - BASE), size);
    return true;
}

static void set_variables(struct image *image, size_t offset, const char *first, const char *second)
{
    uint64_t strings = BASE + offsetof(struct image, strings) + offset;
    memcpy(image->strings + offset, first, strlen(first) + 1);
    memcpy(image->strings + offset + 100, second, strlen(second) + 1);
    memcpy(image->words, (uint64_t[]){BASE + 8, strings, strings + 100, 0}, 4 * sizeof(uint64_t));
}

Test(service_name, environment_is_read_only_when_it_is_new_and_whole)
{
    struct image image = {0};
    struct memory memory = {read_image, &image};
    struct declared_name declared = {.environment.address = BASE};
    cr_assert(!declared_name_update(&declared, &memory));

    set_variables(&image, 500, "DD_SERVICE= datadog\r", "OTEL_SERVICE_NAME_2=other");
    cr_assert(declared_name_update(&declared, &memory));
    cr_assert_str_eq(declared.name, "datadog");
    image.reads = 0;
    cr_assert(!declared_name_update(&declared, &memory));
    cr_assert_eq(image.reads, 2);

    set_variables(&image, 1000, "OTEL_SERVICE_NAME=freed", "OTEL_SERVICE_NAME=otel");
    image.changing_read = image.reads + 3;
    cr_assert(!declared_name_update(&declared, &memory));
    cr_assert(declared_name_update(&declared, &memory));
    cr_assert_str_eq(declared.name, "otel");

    set_variables(&image, 2000, "DD_SERVICE=datadog", "OTEL_SERVICE_NAME=");
    cr_assert(!declared_name_update(&declared, &memory));
    set_variables(&image, 3000, "OTEL_SERVICE_NAME=half", "");
    image.words[2] = UINT64_MAX;
    cr_assert(!declared_name_update(&declared, &memory));
    check_one("at last", declared.name, "otel");
}
