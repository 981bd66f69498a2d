# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# --label and --when.
class LabelsTest < E2ETest
  include Scripts

  RUBIES = Rubies.packaged + Rubies.named("source-static", "source-musl", "3.4-stripped")

  # The key is put together at run time, so that it has no ID when rbpf attaches.
  VALUES = <<~'RUBY'
    KEY = (spin(0.05); "end" + "point").to_sym
    CASES = { string: "GET /é", symbol: :sym, dynamic: "dy#{$$ * 0}".to_sym, integer: -42, empty: "", truth: true,
              long: "é" * 100, object: 1.5, falsehood: false, nothing: nil }
    CASES.each_key { |name| eval "def #{name}; spin(0.02); sleep 0.01; end" }
    def crowded; spin(0.02); sleep 0.01; end
    CASES.each { |name, value| Thread.current[KEY] = value; send(name) }
    100.times { |i| Thread.current["key#{i}"] = i }
    Thread.current[KEY] = "crowded"
    crowded
  RUBY

  each_ruby "each kind of value is read", RUBIES do |ruby|
    profile, child = record_script(ruby, VALUES, "-m", "wall", "--no-native", "--label", "endpoint", "--label", "key7")
    { "string" => "GET /é", "symbol" => "sym", "dynamic" => "dy0", "integer" => "-42", "empty" => "", "truth" => "true",
      "long" => "#{'é' * 63}...", "object" => "[object]", "falsehood" => nil, "nothing" => nil }.each do |name, value|
      assert_labels({ "endpoint" => value }.compact, profile, name)
    end
    assert_labels({ "endpoint" => "crowded", "key7" => "7" }, profile, "crowded")
    refute_empty(profile.where { |stack| stack.state == "sleep" && stack.labels["endpoint"] })
    assert_match(/endpoint has values over 127 bytes/, child.stderr)
  end

  each_ruby "fiber storage is read", Rubies.named("3.2", "3.3", "3.4", "4.0.2", "4.0.6") do |ruby|
    profile, = record_script(ruby, <<~'RUBY', "-m", "wall", "--no-native", "--label", "tenant", "--label", "made0")
      %w[small inherited hidden large dropped].each { |name| eval "def #{name}; spin(0.02); sleep 0.01; end" }
      Fiber[:tenant] = "acme"
      small
      Thread.new { Fiber.new { inherited }.resume }.join
      Fiber.new { Thread.current[:tenant] = :own; hidden }.resume
      20.times { |i| define_singleton_method("made#{i}") {} } # Ruby 3.2 ignores a key that has no ID
      20.times { |i| Fiber["made#{i}".to_sym] = i }
      large
      Fiber[:tenant] = nil
      dropped
    RUBY
    { "small" => { "tenant" => "acme" }, "inherited" => { "tenant" => "acme" }, "hidden" => { "tenant" => "own" },
      "large" => { "tenant" => "acme", "made0" => "0" }, "dropped" => { "made0" => "0" } }.each do |name, labels|
      assert_labels labels, profile, name
    end
  end

  MARKED = <<~RUBY
    def inside; spin(0.1); sleep 0.1; end
    def outside; spin(0.1); sleep 0.1; end
    Thread.new { sleep }
    outside
    start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    Thread.current["pro" + "file"] = true
    inside
    Thread.current["pro" + "file"] = nil
    puts Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
    outside
  RUBY

  each_ruby "when records only the marked part", Rubies.named("2.6", "system", "4.0.6") do |ruby|
    cpu, = record_script(ruby, MARKED, "--when", "profile")
    wall, child = record_script(ruby, MARKED, "--when", "profile", "-m", "wall")

    assert_in_delta 0.1, cpu.seconds("Object#inside"), 0.04
    assert_in_epsilon Float(child.stdout), wall.seconds, 0.25
    [cpu, wall].each do |profile|
      assert_empty profile.where("Object#outside")
      assert_equal [{}], profile.stacks.map(&:labels).uniq
      assert_equal profile.samples, profile.counters.taken
    end
  end

  def test_a_key_that_is_never_set_is_explained
    profile, child = record_script(Rubies.default, "spin(0.05)", "--when", "missing")

    assert_empty profile.stacks
    assert_match(/no thread was seen with the key missing set/, child.stderr)
  end

  def test_distinct_values_are_capped
    profile, child = record_script(Rubies.default, <<~RUBY, "--label", "id", "-r", 10_000, "--no-native")
      repeat_for(2) { Thread.current[:id] = (Thread.current[:id] || 0) + 1 }
    RUBY

    assert_equal 10_001, profile.stacks.filter_map { |stack| stack.labels["id"] }.uniq.size
    refute_empty(profile.where { |stack| stack.labels["id"] == "[other]" })
    assert_match(/label id has more than 10000 values/, child.stderr)
  end

  def test_reports_filter_and_group_by_labels_and_pprof_carries_them
    record_script(Rubies.default, <<~RUBY, "-m", "wall", "--label", "job")
      settle
      Thread.current[:job] = "work"; spin(0.05)
      Thread.current[:job] = "rest\e[2J"; sleep 0.05
    RUBY

    assert_equal [{ "job" => "work" }], report("--where", "label.job=work").stacks.map(&:labels).uniq
    grouped = rbpf!("report", "--by", "label.job").stdout
    assert_match(/rest\\/, grouped)
    refute_includes grouped, "\e"
    rbpf!("report", "-o", "profile.pb.gz")
    tags = execute(need_tool("go"), "tool", "pprof", "-tags", "profile.pb.gz").check.stdout
    [/job:.*work/m, /state:.*sleep/m, /thread:.*main/m].each { |tag| assert_match tag, tags }
  end

  def test_bad_keys_are_refused
    [%w[--label :endpoint], %w[--label a,b], ["--label", ""], ["--when", "k" * 64], %w[--when a --when b],
     (1..8).flat_map { |i| ["--label", "k#{i}"] }].each do |flags|
      child = rbpf("record", *flags, "--", "true")
      assert_equal 2, child.status, child
      assert_includes child.stderr, flags.first
    end
  end

  private

  def assert_labels(expected, profile, method)
    stacks = profile.where("Object##{method}")
    assert_equal [expected], stacks.map(&:labels).uniq, method
    assert_includes stacks.map(&:state), "running", method
  end
end
