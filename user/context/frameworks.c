#include "context/frameworks.h"

#include "base/alloc.h"
#include "base/text.h"

const struct framework_marker framework_markers[] = {
    {WORK_ENDPOINT, "ActionController::Metal#dispatch", "{self.class}#{$1}", .run = "self,$2"},
    {WORK_JOB, "ActiveJob::Execution#perform_now", "{self.class}", .run = "self"},
    {WORK_TEST, "Minitest::Test#run", "{self.class}#{self.@NAME}", .run = "self"},
    {WORK_QUERY, "ActiveRecord::ConnectionAdapters::AbstractAdapter#log", "{$1}",
     .dialect = "self.class"},
    {WORK_REQUIRE, "Kernel#require", .value = "{$1}"},
    {WORK_REQUIRE, "Kernel.require", .value = "{$1}"},
    {WORK_REQUIRE, "Kernel#require_relative", .value = "{$1}"},
    {WORK_REQUIRE, "Kernel.require_relative", .value = "{$1}"},
    {WORK_REQUIRE, "Kernel#load", .value = "{$1}"},
    {WORK_REQUIRE, "Kernel.load", .value = "{$1}"},
};

const size_t framework_marker_count = ARRAY_SIZE(framework_markers);

bool framework_is_job_wrapper(const char *name)
{
    return text_starts_with(name, "ActiveJob::QueueAdapters::") ||
           text_equal(name, "Sidekiq::ActiveJob::Wrapper");
}
