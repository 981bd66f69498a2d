#include "profile/profile.h"

#include <criterion/criterion.h>

#include "analysis/origin.h"

Test(profile, equal_stacks_and_only_those_share_an_id)
{
    unsigned short seed[3] = {1, 2, 3};
    CLEANUP(stacks_deinit) struct stacks stacks;
    stacks_init(&stacks);
    CLEANUP(map_deinit) struct map known = {0};
    CLEANUP(id_list_deinit) id_list frames = {0};
    for (unsigned round = 0; round < 5000; round++) {
        uint64_t spelled = 0, unfolded = 0; /* one decimal digit for each frame */
        uint32_t stack = 0;
        for (long depth = 1 + nrand48(seed) % 9; depth; depth--) {
            uint32_t frame = 1 + (uint32_t)nrand48(seed) % 3;
            spelled = 10 * spelled + frame;
            stack = stacks_push(&stacks, stack, frame);
        }
        stacks_unfold(&stacks, stack, &frames);
        vec_for_each (frame, &frames)
            unfolded = 10 * unfolded + *frame;
        cr_assert_eq(unfolded, spelled);
        cr_assert_eq(map_get_number(&known, spelled) ?: stack, stack);
        map_put_number(&known, spelled, stack);
    }
}

Test(profile, strings_take_any_bytes)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    uint32_t with_nul = profile_bytes(&profile, "a\0b", 3);
    cr_assert_str_eq(profile_text(&profile, with_nul), "a\\x00b");
    cr_assert_eq(profile_bytes(&profile, "abc", 2), profile_string(&profile, "ab"));
    cr_assert_neq(profile_string(&profile, ""), profile_string(&profile, NULL));
}

Test(profile, processes_count_towards_a_restart_and_go_with_it)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    size_t empty = profile_table_bytes(&profile);
    AUTO_FREE char *title = xasprintf("%1000s", "ruby");
    for (uint32_t pid = 1; pid <= 100; pid++)
        profile_add_process(&profile, &(struct process){.pid = pid, .title = title});
    cr_assert_gt(profile_table_bytes(&profile), empty + 100000);
    profile_restart_tables(&profile);
    cr_assert_eq(profile.processes.count, 1);
    cr_assert_eq(profile_table_bytes(&profile), empty);
}

Test(origin, paths_tell_gems_from_the_library_and_the_application)
{
    static const struct {
        const char *folder;
        const char *short_path;
        enum origin_kind kind;
        const char *gem;
    } cases[] = {
        {"/usr/local/bundle/gems/", "rack-3.0.8/lib/rack.rb", ORIGIN_GEM, "rack"},
        {"/app/vendor/bundle/ruby/3.4.0/gems/", "aws-sdk-s3-1.2/lib/s3.rb", ORIGIN_GEM,
         "aws-sdk-s3"},
        {"/u/.rvm/gems/ruby-3.1.2/gems/", "http-2-0.12-x86_64-linux/lib/a.rb", ORIGIN_GEM,
         "http-2"},
        {"/b/bundler/gems/", "rails-abcdef123456/actionpack/a.rb", ORIGIN_GEM, "rails"},
        {"/usr/lib/ruby/vendor_ruby/", "rubygems/version.rb", ORIGIN_GEM, "rubygems"},
        {"/usr/lib/ruby/gems/3.1.0/", "specifications/default/set.gemspec", ORIGIN_GEM, "rubygems"},
        {"/usr/lib/", "ruby/3.1.0/json/common.rb", ORIGIN_STDLIB, ""},
        {"/u/.asdf/installs/ruby/3.3.6/lib/", "ruby/3.3.0/set.rb", ORIGIN_STDLIB, ""},
        {"", "<internal:kernel>", ORIGIN_CORE, ""},
        {"", "/srv/app/gems/billing/lib/billing.rb", ORIGIN_APPLICATION, ""},
        {"", "/home/u/ruby/2024/day1.rb", ORIGIN_APPLICATION, ""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *path = xasprintf("%s%s", cases[i].folder, cases[i].short_path);
        struct origin origin = origin_of(path);
        AUTO_FREE char *gem = xstrndup(origin.gem ?: "", origin.gem_length);
        cr_expect_eq(origin.kind, cases[i].kind, "%s", path);
        cr_expect_str_eq(origin.short_path, cases[i].short_path);
        cr_expect_str_eq(gem, cases[i].gem);
    }
}
