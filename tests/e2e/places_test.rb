# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# --label NAME=PLACE, which is also how the frameworks' markers are read.
class PlacesTest < E2ETest
  include Scripts

  LABELS = ["value=Shop::Worker#perform:self.@value", "class=Shop::Worker#perform:self.class",
            "first=Shop::Worker#perform:$1", "id=Shop::Worker#perform:second[:id]",
            "first=Shop::Worker.perform:argument[1][0]", "first=Enumerable#each_slice:$1",
            "value=rack.request['user'][0].@value"].freeze

  def self.found(value, name, first = nil, id = nil) = { "value" => value, "class" => name, "first" => first, "id" => id }.compact

  CASES = {
    "embedded" => found("one", "Shop::Worker", "1", "7"),
    "spilled" => found("many", "Shop::Child", "é", "text"),
    "unset" => found(nil, "Shop::Child"),
    "frozen" => found("dyn0", "Shop::Worker", "true", "large"),
    "singleton" => found("Shop::Child", "Shop::Worker", "[object]"),
    "escaped" => found("moved", "Shop::Worker", "to the heap", "8"),
    "nested" => found("inner", "Shop::Child", "2"),
    "returned" => found("outer", "Shop::Worker", "1"),
    "unreadable" => found("other", "Shop::Worker", "3"),
    "class_method" => { "first" => "6" },
    "impostors" => {},
    "c_method" => { "first" => "12" },
    "complex" => found("complex", "Shop::Varied", "10"),
    "fiber" => { "value" => "deep" },
    "hot" => found("hot", "Shop::Worker", "hot", "hot"),
    "hot_c_method" => { "first" => "13" }
  }.freeze

  RUBIES = Rubies.packaged + Rubies.jitted + Rubies.named("source-shared", "source-musl", "3.3-stripped", "4.0.6-stripped")

  each_ruby "a value is found in each kind of place", RUBIES do |ruby|
    profile, = record_script(ruby, File.read(Paths.workload("places.rb"), encoding: "UTF-8"), "-m", "wall", "-r", 2000,
                             "--no-native", *LABELS.flat_map { |label| ["--label", label] })
    CASES.each do |name, labels|
      stacks = profile.where("Object#case_#{name}") { |stack| stack.include?("Object#work") }
      labels = {} if ruby.jit == :zjit && name.end_with?("c_method") # the arguments stay in registers
      assert_equal [labels], stacks.map(&:labels).uniq, name
    end
    assert_operator profile.counters.reasons["context_unreadable"], :>=,
                    profile.samples("Object#case_unreadable") { |stack| stack.include?("Object#work") }
    # Ruby may have begun to boot before rbpf attached to it.
    assert_equal profile.samples("[attaching]"), profile.counters.unresolved, "#{profile.counters.reasons} #{profile.where('[unknown]')}"
  end

  each_ruby "a class's own instance variables are read", Rubies.packaged do |ruby|
    profile, = record_script(ruby, <<~'RUBY', "--no-native", "--label", "queue=Job#perform:self.class.@queue")
      class Job
        30.times { |i| instance_variable_set("@filler#{i}", i) }
        @queue = :mail
        def perform; spin(0.02); end
      end
      Job.new.perform
    RUBY

    assert_equal [{ "queue" => "mail" }], profile.where("Object#spin") { |stack| stack.include?("Job#perform") }.map(&:labels).uniq
  end

  # JIT code keeps an argument in a register, while the stack still has that of the call before.
  each_ruby "a variable of the running frame is never an earlier call's", Rubies.jitted + Rubies.named("3.4") do |ruby|
    profile, = record_script(ruby, <<~RUBY, "--no-native", "-r", 5000, "--label", "who=Loop#count:who")
      class Loop
        def count(who, i = 0); i += 1 while i < 2000; who; end
        def left; count(:left); end
        def right; count(:right); end
      end
      one = Loop.new
      repeat_for(0.15) { 20.times { one.left; one.right } }
    RUBY

    %w[left right].each do |side|
      stacks = profile.where("Loop##{side}") { |stack| stack.include?("Loop#count") }
      refute_empty stacks
      assert_empty stacks.map { |stack| stack.labels["who"] } - [side, nil]
      absent = stacks.reject { |stack| stack.labels["who"] }.sum(&:samples)
      assert_operator absent, :<=, profile.counters.reasons.fetch("context_unreadable", 0)
      assert_equal 0, absent unless ruby.jit
    end
  end

  def test_a_label_that_never_appeared_is_reported
    profile, child = record_script(Rubies.default, "Thread.current[:there] = 1; spin(0.02)", "--label", "there",
                                   "--label", "typo=Wroker#perform:self.@id")

    assert_match(/label typo never appeared/, child.stderr)
    assert_equal(["typo"], profile.json["notes"].grep(/never appeared/).map { |note| note.split[1] })
  end

  def test_a_place_that_makes_no_sense_is_refused_with_its_cause
    { "a=" => /a key/, "=b" => /needs a name/, "a=:b" => /without a colon/, "a=b[:c" => /expected \]/,
      "a=b[c]" => /expected :key/, "a=Worker#perform" => /a frame is written as/, "a=Worker#perform:" => /expected self/,
      "a=Worker#perform:self.id" => /calls no method/, "a=Worker#perform:$0" => /from 1 to 255/,
      "a=b#{'[0]' * 16}" => /at most 16 steps/, "a=b.@#{'c' * 63}" => /at most 63 bytes/ }.each do |label, cause|
      child = rbpf("record", "--label", label, "--", "true")
      assert_equal 2, child.status, child
      assert_match cause, child.stderr
    end
  end
end
