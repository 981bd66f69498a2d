# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# BPF's clock is the host's, whatever the time namespace of rbpf.
class TimeNamespaceTest < E2ETest
  include Scripts

  WORK = "def nap = sleep(0.01); puts 'ready'; loop { spin(0.01); nap }"

  def setup
    need_root
    need("time namespaces", File.exist?("/proc/self/ns/time"))
  end

  # A clock cannot be set back to before the boot.
  def behind = -Process.clock_gettime(Process::CLOCK_MONOTONIC).to_i / 2
  def unshare(offset) = ["unshare", "--time", "--monotonic=#{offset}"]

  def assert_time_is_not_stretched(*launcher)
    target = start_script(Rubies["system"], WORK)
    execute(*launcher, Paths::RBPF, "record", "-m", "wall", "-p", target.pid, "-d", "1s").check
    profile = report
    assert_operator profile.samples("Object#spin"), :>, 0, profile
    assert_operator profile.samples("Object#nap"), :>, 0, profile
    assert_operator profile.seconds, :<=, (profile.json["duration_ns"] / 1e9) + 0.1, profile
  end

  def test_a_clock_that_is_behind = assert_time_is_not_stretched(unshare(behind), "--fork")

  # Samples would seem to be from before the recording, and all be put at its start.
  def test_a_clock_that_is_ahead
    assert_time_is_not_stretched(unshare(86_400), "--fork")
    execute(unshare(86_400), "--fork", Paths::RBPF, "record", "--", running(Rubies["system"], "sleep 1.1; spin(0.1)")).check
    start = Time.at(0, report.json["start_unix_ns"], :nanosecond)
    assert_operator report("--since", (start + 1).strftime("%F %T")).samples("Object#spin"), :>, 0
  end

  # There an exec leaves rbpf where it was, and /proc/self/timens_offsets is about another namespace.
  def test_the_offset_is_not_that_of_the_children_on_linux_5_10
    outer, inner = [500, 0].map { |offset| unshare(offset).join(" ") }
    commands = [outer, "#{outer} --fork #{inner}"].map { |launcher| "#{launcher} #{Paths::RBPF} doctor | grep clock" }
    lines = execute_on_kernel("5.10", commands.join("\n")).check.stdout.lines
    assert_match(/^ok +clock +the kernel's own/, lines[0])
    assert_match(/^ok +clock +corrected/, lines[1])
  end
end
