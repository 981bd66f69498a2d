# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# Each sample has the stack of the very thread, fiber or Ractor that was running.
class ThreadsTest < E2ETest
  include Scripts

  def setup = @steal_before = steal_seconds
  def steal_seconds = Integer(File.read("/proc/stat").split[8]) / 100.0

  # A thread's clock can count time in which the host had its CPU, if another CPU updated the run
  # queue meanwhile. No sample stands for that time, since the thread did not run.
  def assert_time(seconds, profile, name)
    margin = (0.15 * seconds) + 0.02
    stolen = steal_seconds - @steal_before
    assert_includes (seconds - stolen - margin)..(seconds + margin), profile.seconds(name), "#{name}\n#{profile}"
  end

  each_ruby("threads have their own stacks and names, with or without the GVL", Rubies.packaged) do |ruby|
    profile, child = record_script(ruby, <<~RUBY)
      require "zlib"
      DATA_TO_PACK = Random.new(1).bytes(1 << 20)
      def counting; spin(0.15); end
      def adding; spin(0.15); end
      def packing; repeat_for(0.2) { Zlib::Deflate.deflate(DATA_TO_PACK) }; end
      Array.new(40) { Thread.new { sleep } }
      %w[counting adding packing].map do |name|
        Thread.new do
          Thread.current.name = "a name longer than the kernel's: \#{name}"
          measure(name) { send(name) }
        end
      end.each(&:join)
    RUBY
    measured(child).each do |name, seconds|
      stacks = profile.where("Object##{name}")
      assert_equal ["a name longer than the kernel's: #{name}"], stacks.map(&:thread).uniq
      assert_equal 1, stacks.map(&:tid).uniq.size
      assert_time seconds, profile, "Object##{name}"
    end
    assert_equal 3, measured(child).size
    assert_operator profile.seconds("Zlib::Deflate.deflate"), :>, 0.9 * profile.seconds("Object#packing")
  end

  each_ruby("a busy fiber among a thousand parked ones", Rubies.packaged) do |ruby|
    profile, child = record_script(ruby, <<~RUBY)
      def parked; Fiber.yield; end
      def busy; spin(0.002); end
      def resumer(fiber); fiber.resume; end
      fibers = Array.new(1000) { Fiber.new { parked } }.each(&:resume)
      worker = Fiber.new { loop { measure(:busy) { busy }; Fiber.yield } }
      100.times { resumer(worker) }
    RUBY
    assert_time measured(child)["busy"], profile, "Object#busy"
    profile.where("Object#busy").each do |stack|
      assert_equal "block in <main>", stack.names.first
      assert_empty stack.names & %w[Object#parked Object#resumer]
    end
  end

  each_ruby("Ractors have their own stacks", Rubies.named(%w[system 3.2 3.3 3.4 4.0.2 4.0.6])) do |ruby|
    profile, = record_script(ruby, <<~RUBY)
      def count(turns); turns -= 1 while turns > 0; end
      def left; count(8_000_000); end
      def right; count(8_000_000); end
      def middle; count(8_000_000); end
      ractors = [Ractor.new { left },
                 Ractor.new { right }]
      middle
      ractors.each { |ractor| ractor.respond_to?(:value) ? ractor.value : ractor.take }
    RUBY
    seen = profile.where("Object#count").map { |stack| stack.frames.first(2).flat_map { |f| [f.name, f.line] } }
    assert_equal [["<main>", 7, "Object#middle", 4], ["block in <main>", 5, "Object#left", 2],
                  ["block in <main>", 6, "Object#right", 3]], seen.uniq.sort
  end

  each_ruby("M:N threads have their own stacks and totals", Rubies.named(%w[3.3 3.4 4.0.2 4.0.6])) do |ruby|
    profile, child = record_script(ruby, <<~'RUBY', env: { "RUBY_MN_THREADS" => "1" })
      # Threads change kernel tasks, so they go by the process's clock, and take turns.
      def cpu_time; Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID); end
      turn = Mutex.new
      Array.new(6) do |index|
        eval("def job_#{index}; spin(#{0.004 * (index + 1)}); end")
        Thread.new do
          Thread.current.name = "job_#{index}"
          8.times { turn.synchronize { measure("job_#{index}") { send("job_#{index}") } }; sleep 0.001 }
        end
      end.each(&:join)
    RUBY
    assert_equal 6, measured(child).size
    measured(child).each do |name, seconds|
      assert_equal [name], profile.where("Object##{name}").map(&:thread).uniq
      assert_time seconds, profile, "Object##{name}"
    end
    assert_operator profile.where(/job_/).map(&:tid).uniq.size, :<, 6
  end
end
