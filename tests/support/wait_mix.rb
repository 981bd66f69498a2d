# frozen_string_literal: true

# Compares a wall profile of workloads/waits.rb with what that measured of itself.
module WaitMix
  # The state of each phase of waits.rb when it is on a CPU, and when it is not.
  PHASES = {
    "compute" => %w[running running], "contend" => %w[running gvl_wait], "read_pipe" => %w[running io],
    "nap" => %w[running sleep], "lock_mutex" => %w[running lock], "pop_queue" => %w[running lock],
    "wait_on_monitor" => %w[running lock], "deflate" => %w[nogvl nogvl]
  }.freeze

  def assert_mix(ruby, *flags)
    profile, phases = record_waits(ruby, *flags)
    expected = Hash.new(0)
    phases.each do |name, (wall, cpu, delay)|
      busy, waiting = PHASES.fetch(name)
      expected[busy] += cpu + delay
      expected[waiting] += wall - cpu - delay
    end

    # How much of its work had to wait for a CPU is up to the machine, and has a test of its own.
    found = states(profile) { |stack| stack.thread == "mixer" && stack.state != "cpu_wait" }
    profile.where { |stack| stack.thread == "mixer" && stack.state == "cpu_wait" }.each do |stack|
      found[stack.include?("Object#deflate") ? "nogvl" : "running"] += stack.weight_ns / 1e9
    end
    # Up to 3.2 a thread wakes while it is queued for the GVL, and may then wait for that and a CPU at once.
    both = (found["gvl_wait"] - expected["gvl_wait"]).clamp(0, ruby.at_least?("3.3") ? 0 : phases["contend"].last)
    expected["gvl_wait"] += both
    expected["running"] -= both
    assert_shares expected, found
  end

  # Checks that each thread's time adds up, and returns the profile and the phases' measurements.
  def record_waits(ruby, *flags, **options)
    command = need_ruby(ruby).command("--disable-gems", Paths.workload("waits.rb"), 0.2)
    profile, child = record("-m", "wall", "-r", 499, "--no-native", *flags, "--", once_attached(command), **options)
    rows = ->(kind) { child.stdout.scan(/^#{kind} (\w+) (.*)/).to_h.transform_values { |row| row.split.map(&:to_f) } }

    assert_equal %w[mixer helper], rows.call("lived").keys
    assert_empty PHASES.keys - rows.call("phase").keys - ["deflate"]
    rows.call("lived").each do |name, (least, most)|
      assert_includes (0.99 * least)..(1.01 * most), profile.seconds { |stack| stack.thread == name }, name
    end
    [profile, rows.call("phase")]
  end

  def states(profile, &)
    profile.where(&).each_with_object(Hash.new(0)) { |stack, sums| sums[stack.state] += stack.weight_ns / 1e9 }
  end

  def assert_shares(expected, found, total: found.values.sum)
    (expected.keys | found.keys).each do |key|
      assert_in_delta expected[key] / expected.values.sum, found[key] / total, 0.03, "#{key}: #{found}, not #{expected}"
    end
  end
end
