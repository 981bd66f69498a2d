# frozen_string_literal: true

require_relative "../support/allocations"

# `record -m alloc`, against GC.stat.
class AllocTest < E2ETest
  include Allocations

  CLASSES = { "site_points" => "Point", "site_strings" => "String", "site_arrays" => "Array", "site_rare" => "Rare" }.freeze
  SOURCE = File.readlines(Paths.workload("allocations.rb"))

  def assert_classes_and_lines(profile)
    CLASSES.each do |site, name|
      stacks = profile.where { |stack| site_of(stack) == site }
      known = stacks.select { |stack| stack.context["class"] == name }
      lines = known.map { |stack| stack.frames.reverse.find { |frame| frame.name.end_with?(site) }.line }

      assert_operator known.sum(&:samples), :>=, 0.95 * stacks.sum(&:samples), stacks.map(&:context).tally
      assert_equal [SOURCE.index("def #{site}(count)\n") + 2], lines.uniq
    end
  end

  each_ruby("sites, lines and classes", Rubies.named(%w[system 2.6 2.7-stripped 3.1 3.2 3.3 3.4 4.0.2 4.0.6-stripped source-static-nopie]) +
                                        Rubies.jitted(Rubies.named(%w[3.4 4.0.6]))) do |ruby|
    profile, truth = record_scene(ruby, "fine", 2)

    assert_equal ["alloc", 4000], profile.json.values_at("mode", "rate")
    assert_equal [profile.samples] * 2, [profile.counters.samples, profile.counters.taken - profile.counters.lost]
    assert_sites truth, profile.stacks, limit: [0.03, 2.1 / Math.sqrt(profile.samples)].max
    assert_equal 0, by_site(profile.stacks)["site_idle"]
    assert_classes_and_lines profile
  end

  def test_bytes_are_those_of_the_slots
    profile, = record_scene(Rubies["3.4"], "fine", 0.5)
    objects, bytes = %i[objects bytes].map { |metric| by_site(profile.where { |stack| CLASSES.value?(stack.context["class"]) }, metric) }

    assert_equal [40, 160, 320], (%w[site_points site_strings site_arrays].map { |site| bytes[site] / objects[site] })
  end

  # A trap slows a site that allocates fast, and so takes from its share of a window.
  def test_sites_that_take_long_turns
    profile, truth = record_scene(Rubies.default, "coarse", 4, flags: %w[-m alloc -r 1500])

    assert_sites truth, profile.stacks
  end

  # Its first milliseconds have up to 100 more, as rbpf learns how fast they come.
  def test_the_rate_holds_however_fast_objects_come
    profile, = record_scene(Rubies.default, "fine", 5, flags: %w[-m alloc])
    later = ["--since", "@#{(profile.json.values_at('start_unix_ns', 'duration_ns').sum / 1_000_000_000) - 3}"]

    assert_in_delta 50, report(*later).samples / report(*later, "--metric", "time").seconds, 20
  end

  each_ruby("threads", Rubies.named(%w[2.7 3.4])) do |ruby|
    profile, truth = record_scene(ruby, "threads", 2)

    assert_sites truth, profile.stacks
    assert_equal [1, 1], (%w[Object#site_rare Object#site_points].map { |site| profile.where(site).map(&:thread).uniq.size })
    assert_equal 2, profile.where(/site_(rare|points)/).map(&:thread).uniq.size
  end

  each_ruby("ractors", Rubies.named(%w[3.1 3.4 4.0.6])) do |ruby|
    profile, truth = record_scene(ruby, "ractors", 3)
    found = by_site(profile.stacks)

    assert_operator misplaced(found, truth["sites"]), :<=, 0.04, "#{found} for #{truth['sites']}"
    # Up to 3.4, Ractors lose some of each other's increments of Ruby's own count.
    assert_in_epsilon truth["total"], found.values.sum, 0.002
  end

  each_ruby("forks", Rubies.named(%w[2.7 3.4])) do |ruby|
    profile, truth = record_scene(ruby, "forks", 3)

    truth["forks"].each { |fork| assert_sites(fork, profile.where { |stack| stack.process.pid == fork["pid"] }, limit: 0.04) }
  end

  # They are not sampled, so nothing would limit their traps.
  def test_forks_that_are_left_out_get_no_breakpoints
    need_root
    target = start_ready(Rubies.default.command("-e", "$stdout.sync = true; puts 'ready'; gets; p(fork { loop { Object.new } }); sleep"))
    start_recording("-m", "alloc", "-p", target.pid, "--no-children")
    target.stdin.puts
    fork = target.wait_for(/^\d+$/)[0]
    others = Array.new(2) { |i| start_recording("-m", "alloc", "-p", fork, "-o", "#{i}.rbpf", "-d", 0.5) }

    others.each { |recorder| refute_match(/breakpoint/, recorder.check.stderr) }
  end

  def test_a_command_is_counted_from_its_start
    profile, child = record("-m", "alloc", "--", *workload(Rubies.default, "allocations.rb", "fine", 1), env: { "AT_ONCE" => "1" })

    assert_in_epsilon JSON.parse(child.stdout.lines.last)["since_start"], profile.stacks.sum(&:objects), 0.001
    assert_match(/objects allocated in .*Point +Object#site_points +allocations.rb:\d+.*--metric retained-objects/m, child.stderr)
  end

  def test_labels_and_when
    profile, truth = record_scene(Rubies.default, "labels", 3, flags: %w[-m alloc -r 4000 --label tenant --when tenant])

    assert_equal [%w[a site_points], %w[b site_rare]],
                 profile.where(/site_/).map { |stack| [stack.labels["tenant"], site_of(stack)] }.uniq.sort
    assert_operator misplaced(by_site(profile.stacks), truth["sites"].except("site_strings")), :<=, 0.05
  end

  def test_beside_cpu_time_with_native_frames
    profile, truth = record_scene(Rubies.default, "fine", 1, flags: %w[--alloc])

    assert_equal ["cpu", profile.counters.samples], [profile.json["mode"], profile.samples]
    assert_operator profile.share("Object#site_idle"), :>, 0.2
    assert report(frames: "mixed").frames.any?(&:native?)
    assert_in_epsilon truth["total"], report("--metric", "objects").stacks.sum(&:objects), 0.001
  end

  def test_breakpoints_that_are_taken
    need_root
    target = start_workload(Rubies.default, "allocations.rb", "fine", 1)
    # A recorder watches an instruction and a word. x86-64 has four registers in all, and arm64 four just for words.
    holders = Array.new(ARM64 ? 4 : 2) { |i| start_recording("-m", "alloc", "-p", target.pid, "-o", "#{i}.rbpf") }
    target.stdin.puts
    target.wait_for(/^\{/)
    another = rbpf("record", "-m", "alloc", "-p", target.pid, "-d", 1)

    assert_equal 1, another.status
    assert_match(/cannot sample the allocations of process #{target.pid}: its hardware breakpoints are taken.*debugger/, another.stderr)
    holders.each { |recorder| recorder.stop("INT").check }
  end

  def test_what_cannot_be_combined
    { %w[record -m faults --alloc -p 1] => "--alloc goes with --mode cpu or wall", %w[top -m alloc -p 1] => "rbpf record --mode alloc",
      %w[check -m faults --base a --head b] => "rbpf record --mode faults" }.each do |arguments, message|
      child = rbpf(*arguments)

      assert_equal 2, child.status
      assert_includes child.stderr, message
    end
  end
end
