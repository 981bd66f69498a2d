# frozen_string_literal: true

require_relative "e2e"

# For tests that record a scene of tests/workloads/allocations.rb, or a workload that talks like it.
module Allocations
  # The Profile, and what the workload counted of itself.
  def record_scene(ruby, *arguments, flags: %w[-m alloc -r 4000], script: "allocations.rb")
    target = start_workload(ruby, script, *arguments)
    recorder = start_recording("-p", target.pid, *flags)
    target.stdin.puts
    truth = JSON.parse(target.wait_for(/^\{.*\}$/)[0])
    recorder.stop("INT").check
    [report, truth]
  end

  def site_of(stack) = stack.names.grep(/#site_/).last&.[](/site_\w+/) || stack.names.last

  def by_site(stacks, metric = :objects)
    stacks.each_with_object(Hash.new(0)) { |stack, sums| sums[site_of(stack)] += stack[metric] }
  end

  # The share of the objects that are on a wrong site, or on none.
  def misplaced(found, truth) = (found.keys | truth.keys).sum { |site| (found[site] - truth.fetch(site, 0)).abs } / 2.0 / truth.values.sum

  def assert_sites(truth, stacks, limit: 0.03)
    found = by_site(stacks)

    assert_operator misplaced(found, truth["sites"]), :<=, limit, "#{found} for #{truth['sites']}"
    assert_in_epsilon truth["total"], found.values.sum, 0.001
  end
end
