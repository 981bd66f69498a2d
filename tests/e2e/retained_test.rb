# frozen_string_literal: true

require_relative "../support/allocations"

# What survives, against ObjectSpace. Three sites allocate the same class: a leak, a ring, and garbage.
class RetainedTest < E2ETest
  include Allocations

  def assert_leak_named(truth, profile)
    retained = by_site(profile.stacks, :retained_objects)

    assert_in_epsilon truth["live"]["site_leak"], retained["site_leak"], 0.2, profile.counters.inspect
    assert_operator retained["site_ring"], :<, 2.5 * truth["live"]["site_ring"]
    assert_operator retained["site_garbage"], :<, 0.0032 * retained["site_leak"]
  end

  each_ruby("a leak is told from garbage of its class", Rubies.named(%w[2.7 3.1-stripped 3.2 3.3-stripped 3.4 4.0.2-stripped 4.0.6])) do |ruby|
    profile, truth = record_scene(ruby, "leak", 2, flags: %w[-m alloc -r 10000])

    assert_leak_named truth, profile
    assert_match(/\A[\d.,]+( M)? objects retained.*^ +Retained.*\n *[\d.]+% .* Item +Object#site_leak +allocations.rb:\d+$/m,
                 rbpf!("report", "--metric", "retained-objects").stdout)
  end

  each_ruby("compaction is noticed and said", Rubies.named(%w[2.7 3.1 3.4])) do |ruby|
    profile, truth = record_scene(ruby, "compaction", 1.5, flags: %w[-m alloc -r 10000])
    retained = by_site(profile.stacks, :retained_objects)

    assert_operator profile.counters.reasons["compacted"], :>, 0
    assert_match(/process \d+ compacted its heap/, rbpf!("report", "--metric", "retained-objects").stdout)
    assert_in_epsilon truth["sites"]["site_leak"], retained["site_leak"], 0.2
    assert_operator retained["site_garbage"], :<, 0.0048 * retained["site_leak"]
  end

  each_ruby("objects that compaction moves are put on no site", Rubies.named(%w[2.7 3.4])) do |ruby|
    profile, truth = record_scene(ruby, "moves", 0.5, flags: %w[-m alloc -r 10000])
    found = by_site(profile.stacks)

    assert_operator truth["total"], :>, 1.25 * truth["sites"]["site_leak"]
    assert_in_epsilon truth["sites"]["site_leak"], found["site_leak"], 0.1
    assert_in_epsilon truth["total"], found.values.sum, 0.001
  end

  # Each interval stands alone, so the stacks of earlier survivors must be in it.
  def test_the_agent_keeps_survivors_through_its_intervals
    need_root
    target = start_workload(Rubies.default, "allocations.rb", "leak", 3)
    agent = start_rbpf("agent", "-p", target.pid, "-m", "alloc", "-r", 10_000, "--dir", "out", "--every", 1)
    agent.wait_for(/writing a profile/, stream: :stderr)
    target.stdin.puts
    truth = JSON.parse(target.wait_for(/^\{.*\}$/)[0])
    agent.stop.check
    files = Dir.glob(tmp("out/*.rbpf"))

    assert_operator files.size, :>=, 3
    assert_sites truth, report("out").stacks
    assert_leak_named truth, report("out")
    assert_leak_named truth, report(files.max)
  end
end
