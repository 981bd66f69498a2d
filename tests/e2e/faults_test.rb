# frozen_string_literal: true

require_relative "../support/allocations"

# `record -m faults`, against the kernel's own count.
class FaultsTest < E2ETest
  include Allocations

  each_ruby("faults by site", Rubies.named(%w[2.7 3.4 4.0.6-stripped])) do |ruby|
    profile, truth = record_scene(ruby, flags: %w[-m faults], script: "touches.rb")
    pages = by_site(profile.stacks, :bytes).transform_values { |bytes| bytes / 4096 }

    assert_equal "faults", profile.json["mode"]
    assert_equal [profile.samples] * 2, [profile.counters.samples, profile.counters.taken - profile.counters.lost]
    %w[site_large site_small].each { |site| assert_in_epsilon truth["faults"][site], pages[site], 0.02, site }
    # The kernel's count also has the faults of the code that reads it.
    assert_operator pages.fetch("site_none", 0), :<=, [truth["faults"]["site_none"], 20].min
    assert_operator profile.samples, :<, pages.values.sum / 10
  end

  def test_native_frames_say_what_touched_it
    record_scene(Rubies.default, flags: %w[-m faults], script: "touches.rb")
    rbpf!("report", "-o", "profile.pb.gz")

    assert_match(/MiB of memory first touched.*String#\*.*Native function.*mem(set|cpy|move)|libc/m, rbpf!("report").stdout)
    assert_equal by_site(report.stacks, :bytes), by_site(report("profile.pb.gz").stacks, :bytes)
    assert_match(/holds page faults, and has no metric objects/, rbpf("report", "--metric", "objects").stderr)
  end
end
