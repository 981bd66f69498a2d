# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# The collector's states, and time on a CPU without the GVL.
class GCStatesTest < E2ETest
  include Scripts

  # Allocates until Ruby says that it has spent long enough in GC, and prints that and its CPU time.
  # Before 3.1 there is only GC::Profiler, which misses incremental marking, so each run is made whole.
  CHURN = <<~RUBY
    GC::Profiler.enable unless GC.stat.key?(:time)
    def gc_seconds
      GC.stat.key?(:time) ? GC.stat(:time) / 1e3 : GC::Profiler.total_time
    end
    def churn
      kept = Array.new(100_000)
      before, start = gc_seconds, cpu_time
      while gc_seconds - before < 0.5
        GC.disable if GC::Profiler.enabled?
        100_000.times { |i| kept[i] = [i, "x" * 30] }
        (GC.enable; GC.start) if GC::Profiler.enabled?
      end
      puts gc_seconds - before, cpu_time - start
    end
    churn
  RUBY

  each_ruby "GC time agrees with Ruby's own", Rubies.packaged + Rubies.named("source-musl", "debian-13") do |ruby|
    profile, child = record_script(ruby, CHURN, "-r", 1999, "--no-native")

    assert_in_epsilon Float(child.stdout.split.first), profile.seconds("Object#churn") { |stack| gc?(stack) }, 0.1
    %w[gc_mark gc_sweep].each { |state| refute_empty(profile.where("Object#churn") { |stack| stack.state == state }) }
  end

  # Wall time on a CPU includes what a host steals, which Ruby's clock leaves out; so shares are compared.
  def test_gc_time_agrees_in_wall_mode
    profile, child = record_script(Rubies.default, CHURN, "-r", 1999, "--no-native", "-m", "wall")
    in_gc, on_cpu = child.stdout.split.map(&:to_f)
    found = profile.seconds("Object#churn") { |stack| gc?(stack) }

    assert_in_epsilon in_gc / on_cpu, found / profile.seconds("Object#churn") { |stack| stack.state != "cpu_wait" }, 0.1
  end

  each_ruby "compaction has its own state", Rubies.named("2.7", "3.1", "3.2", "3.3", "3.4", "4.0.6") do |ruby|
    profile, = record_script(ruby, "$kept = Array.new(200_000) { |i| i.to_s }; repeat_for(0.6) { GC.compact }")
    compacting = profile.where { |stack| stack.state == "gc_compact" }

    assert_operator compacting.sum(&:samples), :>, 10
    assert(compacting.all? { |stack| stack.include?("GC.compact") }, compacting.inspect)
  end

  each_ruby "only the collecting thread is charged", Rubies.packaged do |ruby|
    profile, = record_script(ruby, <<~RUBY, "--no-native")
      require "zlib"
      noise = Random.new(1).bytes(8_000_000)
      $kept = Array.new(100_000) { |i| i.to_s }
      bystander = Thread.new { Zlib.deflate(noise) }
      bystander.name = "bystander"
      (GC.start; Thread.pass) while bystander.alive?
    RUBY
    bystander = profile.samples { |stack| stack.thread == "bystander" }

    assert_operator profile.samples { |stack| gc?(stack) && stack.thread == "main" }, :>, 10
    assert_operator profile.samples { |stack| stack.thread == "bystander" && stack.state == "nogvl" }, :>, 0.9 * bystander
  end

  each_ruby "only the collecting Ractor is charged", Rubies.named("3.1", "3.4", "4.0.6") do |ruby|
    profile, = record_script(ruby, <<~RUBY, "--no-native")
      def count = (i = 0; i += 1 while true)
      def litter = repeat_for(0.4) { 100_000.times { "x" * 30 } }
      Ractor.new { count }
      litter
      exit!(0)
    RUBY
    collected = profile.samples("Object#litter") { |stack| gc?(stack) }

    assert_operator collected, :>, 10
    refute_empty profile.where("Object#count")
    assert_operator profile.samples("Object#count") { |stack| gc?(stack) }, :<=, 1 + (collected / 50)
  end

  private

  def gc?(stack) = stack.state.start_with?("gc_")
end
