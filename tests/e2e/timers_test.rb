# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# `record -p` moves its timers from the CPUs to the target's threads, and back when it must.
class TimersTest < E2ETest
  include Scripts

  def other_cpu = need("a second CPU", Cpus.allowed[1])

  # The script runs on the first CPU. It is ready when it has read a line, and says "done".
  def start_pinned(source) = start_ready(need_tool("taskset"), "-c", Cpus.allowed.first, running(Rubies.default, source))

  def record_on_threads(target, *flags)
    other_cpu
    recorder = start_recording("-p", target.pid, *flags)
    wanted = recorder.perf_events + (2 * Dir.children("/proc/#{target.pid}/task").size)
    recorder.wait_until("it moved its timers") { recorder.perf_events >= wanted }
    recorder
  end

  def finish(target, recorder)
    target.stdin.puts
    target.wait_for(/^done/)
    recorder.stop("INT").check
    measured(target)
  end

  # The scheduler's own tick makes at most 1,000 a second.
  def test_a_cpu_that_the_target_does_not_use_is_not_interrupted
    target = start_pinned(<<~RUBY)
      def work = spin(1)
      puts "ready"
      gets
      measure(:work) { work }
      puts "done"
      sleep
    RUBY
    recorder = record_on_threads(target, "-r", 4999)
    before = [Child.now, Cpus.timer_interrupts(other_cpu)]
    truth = finish(target, recorder)

    assert_operator (Cpus.timer_interrupts(other_cpu) - before[1]) / (Child.now - before[0]), :<, 2500
    assert_in_epsilon truth["work"], report.seconds("Object#work"), 0.05
  end

  # Each gets a sample or none, so their total varies by 7%.
  def test_threads_that_run_for_less_than_a_period_are_not_lost
    target = start_pinned(<<~RUBY)
      def job = spin(0.005)
      queue = Queue.new
      threads = Array.new(200) { Thread.new { queue.pop && measure(:job) { job } } }
      Thread.pass until threads.all?(&:stop?)
      puts "ready"
      gets
      threads.each { |thread| queue << thread }.each(&:join)
      puts "done"
      sleep
    RUBY
    truth = finish(target, record_on_threads(target, "--no-native"))

    assert_in_epsilon truth["job"], report.seconds("Object#job"), 0.35
  end

  # Each job is half a period long, so the timer that it inherits would never fire.
  def test_short_forks_keep_their_time
    target = start_pinned(<<~RUBY)
      def job = spin(0.0005 + (rand * 0.001))
      puts "ready"
      gets
      600.times { Process.wait(fork { measure(:job) { job }; exit! }) }
      puts "done"
      sleep
    RUBY
    truth = finish(target, record_on_threads(target, "-r", 499))

    assert_in_epsilon truth["job"], report.seconds("Object#job"), 0.2
  end

  def test_threads_that_switch_all_the_time_get_no_timers
    target = start_pinned(<<~RUBY)
      300.times { Thread.new { loop { sleep 0.0001 } } }
      puts "ready"
      sleep
    RUBY
    recorder = start_recording("-p", target.pid, "--no-native")
    of_cpus = recorder.perf_events

    assert_equal [of_cpus], Array.new(25) { sleep(0.1).then { recorder.perf_events } }.uniq
  end

  def test_a_library_that_a_thread_loads_is_unwound
    target = start_pinned(<<~RUBY)
      puts "ready"
      gets
      require "zlib"
      text = Random.bytes(100_000)
      measure(:deflate) { repeat_for(0.5) { Zlib.deflate(text) } }
      puts "done"
      sleep
    RUBY
    finish(target, record_on_threads(target, "-r", 499))
    stacks = report(frames: "all").where("Zlib.deflate")

    assert_operator stacks.select { |stack| stack.include?("deflate") }.sum(&:samples), :>, 0.5 * stacks.sum(&:samples)
  end
end
