# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/backtraces"

# Ruby's own backtraces are the oracle for every kind of frame.
class BacktraceTest < E2ETest
  include Backtraces

  each_ruby("stacks equal caller_locations", Rubies.all + Rubies.jitted(Rubies.packaged + Rubies.stripped)) do |ruby|
    eager = ruby.jit ? ["--#{ruby.jit}-call-threshold=1"] : []
    profile, = record("-r", 4999, "--", once_attached(ruby.command(*eager, FRAMES_SCRIPT, tmp("backtraces"))))
    assert_backtraces(ruby, profile, tmp("backtraces"))
    assert_equal [ruby.version], profile.processes.map(&:ruby)
  end

  each_ruby("builtins are in internal files", Rubies.named("3.3", "3.4", "4.0.6")) do |ruby|
    profile, = record("-r", 4999, "--", once_attached(workload(ruby, "frames.rb", tmp("backtraces"))))
    files = stacks_under(profile, :builtins).first.to_h { |frame| [frame.name, [frame.kind, frame.file]] }
    assert_equal %w[ruby <internal:kernel>], files["Kernel#then"]
    assert_equal ["cfunc", FRAMES_SCRIPT], files["Array#map"]
  end
end
