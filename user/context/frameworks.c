#include "context/frameworks.h"

#include "base/alloc.h"
#include "base/text.h"

#define QUERY(name, place)                                              \
    {                                                                   \
        name, "{" place "}", .key = WORK_QUERY, .dialect = "self.class" \
    }

/* The second place is a Pathname's. */
#define REQUIRE(name)                              \
    {                                              \
        name, "{$1|$1.@path}", .key = WORK_REQUIRE \
    }

const struct framework_marker framework_markers[] = {
    /* The action itself has returned by the time that its view is rendered implicitly. */
    {"ActionController::Metal#dispatch", "{self.class}#{$1}", .key = WORK_ENDPOINT,
     .run = "self,$2"},
    /* Sinatra chooses the route after its before filters, and sets this only if one matches. */
    {"Sinatra::Base#call!", "{$1[\"sinatra.route\"]}", .key = WORK_ENDPOINT, .run = "self,$1",
     .is_set_late = true},
    /* Up to Grape 2.0, the method is among the route's options. */
    {"Grape::Router#process_route",
     "{$1.@request_method|$1.@options[:method]} {$1.@pattern.@origin}", .key = WORK_ENDPOINT,
     .run = "env"},

    /* Solid Queue and GoodJob run nothing but Active Job's jobs. */
    {"ActiveJob::Execution#perform_now", "{self.class}", .key = WORK_JOB, .run = "self"},
    /* It spans the middleware, as Sidekiq's own log of the job does. */
    {"Sidekiq::Processor#dispatch", "{$1[\"wrapped\"]|$1[\"class\"]}", .key = WORK_JOB,
     .run = "$1,$3"},
    {"Resque::Job#perform", "{self.@payload[\"class\"]}", .key = WORK_JOB, .run = "self"},

    {"RSpec::Core::Example#run", "{self.@metadata[:location]}", .key = WORK_TEST, .run = "self"},
    /* The class that `describe` makes is anonymous. */
    {"Minitest::Test#run", "{self.class|self.class.@name}#{self.@NAME}", .key = WORK_TEST,
     .run = "self"},

    /* Every adapter sends each query through here, also one that it has prepared before. */
    QUERY("ActiveRecord::ConnectionAdapters::AbstractAdapter#log", "$1"),
    /* `query` and the async_ methods are aliases of these. */
    QUERY("PG::Connection#exec", "$1"),
    QUERY("PG::Connection#exec_params", "$1"),
    QUERY("PG::Connection#prepare", "$2"),
    QUERY("PG::Connection#sync_exec", "$1"),
    QUERY("PG::Connection#sync_exec_params", "$1"),
    QUERY("PG::Connection#sync_prepare", "$2"),
    QUERY("Mysql2::Client#query", "$1"),
    QUERY("Mysql2::Client#prepare", "$1"),
    QUERY("Trilogy#query", "$1"),
    /* `execute` and its kin do their work in the block of one of the first two. */
    QUERY("SQLite3::Database#prepare", "$1"),
    QUERY("SQLite3::Database#query", "$1"),
    QUERY("SQLite3::Database#execute_batch2", "$1"),

    /* RubyGems, Zeitwerk and Bootsnap wrap these in methods of the same name and owner. */
    REQUIRE("Kernel#require"),
    REQUIRE("Kernel.require"),
    REQUIRE("Kernel#require_relative"),
    REQUIRE("Kernel.require_relative"),
    REQUIRE("Kernel#load"),
    REQUIRE("Kernel.load"),
};

const size_t framework_marker_count = ARRAY_SIZE(framework_markers);

bool framework_is_job_wrapper(const char *name)
{
    return text_starts_with(name, "ActiveJob::QueueAdapters::") ||
           text_equal(name, "Sidekiq::ActiveJob::Wrapper");
}
