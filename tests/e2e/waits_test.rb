# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# Wall mode's waits: how many, how long and for what, against what the workloads count themselves.
# tests/unit/replay_waits_test.c has stalls, lost records and intervals.
class WaitsTest < E2ETest
  include Scripts

  RUBIES = Rubies.named("2.6", "2.7-stripped", "system", "3.3", "4.0.6") + [Rubies["3.4"].with_jit(:yjit)]
  WALL = %w[-m wall --no-native].freeze

  # The state of each method of counted_waits.rb, and the method in which it blocks if it has others.
  SCENES = {
    "read_tcp" => "io", "poll_tcp" => "io", "select_tcp" => "io", "select_two" => "io", "read_unix" => "io",
    "read_ipv6" => "io", "nap" => "sleep", "run_child" => "io", "read_child" => "io",
    "reap_child" => ["io", "Process.wait"], "pipe_child" => ["io", "IO#read"], "lock_mutex" => "lock",
    "lock_monitor" => "lock", "nap_behind" => "gvl_wait"
  }.freeze

  each_ruby "every wait is counted, with what it was for", RUBIES do |ruby|
    command = need_ruby(ruby).command("--disable-gems", Paths.workload("counted_waits.rb"))
    assert_scenes(*record(*WALL, "--", once_attached(command), env: near_sleep))
  end

  def test_peers_and_children_are_named_in_a_containers_namespaces
    need_root
    child = start_ready(need_tool("unshare"), "-npf", "--mount-proc", running(Rubies.default, <<~RUBY), env: near_sleep)
      require "socket"
      set_flags, up = 0x8914, 1
      UDPSocket.open { |socket| socket.ioctl(set_flags, ["lo", up].pack("a16s x22")) }
      puts "ready"
      $stdin.gets
      load #{Paths.workload('counted_waits.rb').dump}
    RUBY
    recorder = start_recording(*WALL, "-p", child.pid)
    child.stdin.puts
    recorder.check
    assert_scenes(report, child.check)
  end

  TIMED = <<~'RUBY'
    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    def timed(name, start = now) = yield.then { TIMES[name] += now - start }
    TIMES = Hash.new(0)
    at_exit { TIMES.each { |name, seconds| puts "took #{name} #{seconds}" } }
  RUBY

  # A sleep this short may be over before the thread has left its CPU, so the kernel's own count is the oracle.
  # The rounds differ in length: timer slack can lock even ones in step with the ticks.
  def test_past_the_rate_counts_and_ticks_stay_fair
    profile, child = record_script(Rubies.default, <<~RUBY, *WALL, "-r", 999)
      #{TIMED}
      def switches = Integer(File.read("/proc/thread-self/status")[/^voluntary_ctxt_switches:\\s*(\\d+)/, 1])
      srand 1
      def often = timed(:often) { rand(40..80).times { sleep 0.00003 } }
      def seldom = timed(:seldom) { sleep 0.004 }
      before = switches
      200.times { often; seldom }
      puts switches - before - 200
    RUBY

    assert_in_epsilon Integer(child.stdout.lines.first), waits(profile, "Object#often", "sleep"), 0.05
    assert_in_delta 200, waits(profile, "Object#seldom", "sleep"), 2
    total = measured(child).values.sum
    measured(child).each { |name, seconds| assert_in_delta seconds, profile.seconds("Object##{name}"), 0.03 * total, name }
    assert_equal profile.counters.taken, profile.samples + profile.counters.lost
  end

  def test_threads_that_keep_waking_are_not_read
    child = start_script(Rubies.default, "100.times { Thread.new { loop { sleep 0.02 } } }; puts 'ready'; sleep")
    recorder = start_recording(*WALL, "-p", child.pid)
    wait_for_frame(recorder, "Kernel#sleep")
    counts = -> { [Integer(File.read("/proc/#{recorder.pid}/io")[/^syscr: (\d+)/, 1]), waits(report, "Kernel#loop", "sleep")] }
    reads, waited = counts.call
    recorder.wait_until("it recorded more waits") { counts.call.last > waited + 3000 }
    reads_after, waited_after = counts.call
    recorder.stop.check

    assert_operator reads_after - reads, :<, waited_after - waited
  end

  each_ruby "a thread that is handed a job still waits for the GVL", Rubies.named("3.2", "3.4") do |ruby|
    profile, = record_script(ruby, <<~RUBY, *WALL, "-r", 499)
      def take(jobs, done) = loop { done << jobs.pop }
      def asleep?(thread) = thread.stop? && File.read("/proc/self/task/\#{thread.native_thread_id}/stat").include?(") S")
      def await_sleep(thread) = loop { sleep 0.01; break if asleep?(thread) }
      jobs, done = Queue.new, Queue.new
      worker = Thread.new { take(jobs, done) }
      3.times do
        await_sleep(worker)
        jobs << 1
        spin(0.05)
        done.pop
      end
      await_sleep(worker)
    RUBY

    assert_equal 4, waits(profile, "Object#take", "lock")
    assert_operator waits(profile, "Object#take", "gvl_wait"), :>=, 3
    assert_operator profile.seconds("Object#take") { |stack| stack.state == "gvl_wait" }, :>, 0.1
    assert_includes holders("gvl_wait"), ["main", nil]
  end

  def test_a_holder_is_shown_with_its_work
    record(*WALL, "-r", 499, "--", once_attached(Rubies.default.command(script(<<~RUBY))))
      require "minitest/autorun"
      class LockTest < Minitest::Test
        def test_keeps_it
          lock = Mutex.new
          lock.synchronize do
            main = Thread.current
            waiter = Thread.new { sleep 0.02 until main.stop?; sleep 0.02; lock.lock }
            sleep 0.1 until waiter.stop? && waiter.backtrace.first.include?("lock")
          end
          sleep 0.01
        end
      end
    RUBY

    assert_equal [["main", "LockTest#test_keeps_it"]], holders("lock")
  end

  def test_only_waits_that_when_admits_are_counted_and_a_fork_has_its_own
    profile, = record_script(Rubies.default, <<~RUBY, *WALL, "--when", "wanted")
      def nap(count) = count.times { sleep 0.002 }
      nap(7)
      Thread.current[:wanted] = true
      nap(5)
      Process.wait(fork { nap(3); exit! })
    RUBY
    by_process = profile.where("Object#nap") { |stack| stack.state == "sleep" }.group_by { |stack| stack.process.pid }

    assert_equal [3, 5], by_process.values.map { |stacks| stacks.sum(&:waits) }.sort
  end

  def test_notes_say_what_a_fiber_scheduler_and_m_n_threads_hide
    notes = ->(source, **options) { record_script(Rubies["3.4"], source, *WALL, **options).first.json["notes"].to_a.join }
    scheduled = notes.call(<<~RUBY)
      Fiber.set_scheduler(Class.new { %i[block unblock io_wait kernel_sleep].each { |name| define_method(name) { |*| } } }.new)
      sleep 0.05
    RUBY
    many = notes.call("Thread.new { sleep 0.1 }.join", env: { "RUBY_MN_THREADS" => "1" })

    assert_match(/suspended fibers are not counted.*rbpf snapshot --fibers/, scheduled)
    refute_includes scheduled, "M:N"
    assert_includes many, "missing from the counts of waits"
    refute_includes many, "fiber"
  end

  private

  # Looking for a program on a remote file system, such as a guest's, is a wait of its own.
  def near_sleep
    FileUtils.cp(need_tool("sleep"), tmp("sleep"))
    { "PATH" => "#{tmp}:#{ENV.fetch('PATH')}" }
  end

  def waits(profile, name, state) = profile.where(name) { |stack| stack.state == state }.sum { |stack| stack["waits"] || 0 }

  def listed_waits(*flags)
    JSON.parse(rbpf!("report", "--waits", "--idle", "--format", "json", "--limit", 1000, *flags).stdout)["waits"]
  end

  def holders(state, *flags)
    chosen = listed_waits(*flags).select { |wait| wait["state"] == state }
    chosen.flat_map { |wait| wait["holders"].map { |holder| holder.values_at("thread", "work") } }.uniq
  end

  def assert_scenes(profile, child)
    scenes = child.stdout.scan(/^waited (\w+) (\d+) (\S+) (.*)/)
    assert_empty SCENES.keys - scenes.map(&:first) - ["read_ipv6"]
    scenes.each do |name, count, seconds, label|
      state, inner = SCENES.fetch(name)
      found = listed_waits("--focus", "Object##{name}$").select { |wait| wait["state"] == state }
      labels = found.flat_map { |wait| [wait["peer"], wait["child"], *wait["holders"].map { |holder| holder["thread"] }] }

      assert_equal [label].reject(&:empty?), labels.compact.uniq, name
      assert_operator found.sum { |wait| wait["total_ns"] } / 1e9, :<=, Float(seconds), name
      stacks = profile.where("Object##{name}") { |stack| stack.state == state && (!inner || stack.include?(inner)) }
      assert_equal Integer(count), stacks.sum(&:waits), "#{name}: #{stacks}"
    end
  end
end
