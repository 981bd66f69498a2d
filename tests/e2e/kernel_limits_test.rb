# frozen_string_literal: true

require "shellwords"

require_relative "../support/e2e"
require_relative "../support/scripts"

# What takes a kernel of the test's own: its settings, and its CPUs.
class KernelLimitsTest < E2ETest
  include Scripts

  def recording(name, rate, command)
    [Paths::RBPF, "record", "--no-native", "-r", rate, "--max-overhead", 100, "-o", "#{name}.rbpf", "--", *command].map(&:to_s).shelljoin
  end

  # Booting is the slow part, so one machine serves for all.
  def test_locked_memory_hotplug_and_throttling_on_the_oldest_kernel
    ruby = Rubies["system"]
    machine = execute_on_kernel("5.10", <<~SHELL).check
      install #{Paths::RBPF.shellescape} /run/rbpf
      doctor() {
        setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon \\
          /run/rbpf doctor
      }
      (ulimit -l 64; doctor > cramped)
      ulimit -l 65536 && ulimit -S -l 64
      echo 2 > /proc/sys/kernel/perf_event_paranoid
      echo 250 > /proc/sys/kernel/perf_event_max_sample_rate
      doctor > roomy
      #{recording('throttled', 999, running(ruby, 'spin(0.2)'))}
      echo 100000 > /proc/sys/kernel/perf_event_max_sample_rate
      echo 0 > /sys/devices/system/cpu/cpu1/online
      #{recording('hotplug', 99, ruby.command('--disable-gems', Paths.workload('hotplug.rb')))}
    SHELL

    assert_match(/^FAIL +kernel .*locked memory, of which you may have 64 KiB/, File.read(tmp("cramped")))
    assert_match(/^ok +kernel .*^limit +sample rate .* is 250/m, File.read(tmp("roomy")))

    assert_operator report("throttled.rbpf").counters.reasons["throttled"], :>, 0
    assert_match(/throttled the timers/, machine.stderr)

    profile = report("hotplug.rbpf")
    %w[Object#after_arrival Object#after_return].each { |name| assert_operator profile.samples(name), :>, 0, name }
    assert_match(/a CPU came online/, machine.stderr)
  end
end
