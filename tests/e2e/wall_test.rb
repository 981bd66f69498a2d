# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"
require_relative "../support/wait_mix"

# `record -m wall`, against what the workloads measure of themselves.
class WallTest < E2ETest
  include Scripts
  include WaitMix

  RUBIES = Rubies.packaged + Rubies.from_source + Rubies.named("3.4-stripped", "debian-13") + [Rubies["4.0.6"].with_jit(:yjit)]
  WITH_RACTORS = Rubies.named("3.1", "3.2", "3.3", "3.4", "4.0.2", "4.0.6")
  WITH_M_N = Rubies.named("3.3", "3.4", "4.0.2", "4.0.6")

  each_ruby "a known mix comes out within three points", RUBIES do |ruby|
    assert_mix(ruby)
  end

  # An M:N thread has no clocks of its own, so each phase is told by its stack.
  each_ruby "M:N threads wait in the right states", WITH_M_N do |ruby|
    profile, phases = record_waits(ruby, env: { "RUBY_MN_THREADS" => "1" })
    found = phases.to_h do |name, _|
      right = [*PHASES.fetch(name), "cpu_wait"]
      [name, profile.seconds("Object##{name}") { |stack| stack.thread == "mixer" && right.include?(stack.state) }]
    end

    assert_shares phases.transform_values(&:first), found, total: phases.values.sum(&:first)
    assert_equal [nil], profile.where("Object#pop_queue") { |stack| stack.state == "lock" }.map(&:tid).uniq
  end

  SLEEPERS = <<~RUBY
    reader, writer = IO.pipe
    threads = [Thread.new { sleep }, Thread.new { reader.read }, Thread.new { Queue.new.pop }]
    threads[1].name = "reader"
    threads[2].name = "popper"
    Thread.pass until threads.all?(&:stop?)
    puts "ready"
    threads[0].join(1000)
  RUBY

  each_ruby "threads that never wake get the whole time", Rubies.packaged do |ruby|
    assert_sleepers record("-m", "wall", "-d", "0.5", "-r", 499, "-p", start_script(ruby, SLEEPERS).pid).first
  end

  def test_threads_are_found_in_a_nested_pid_namespace
    need_root
    child = start_ready(need_tool("unshare"), "-pf", running(Rubies.default, SLEEPERS))
    assert_sleepers record("-m", "wall", "-d", "0.5", "-r", 499, "-p", child.pid).first
  end

  def test_rbpf_tells_states_from_within_a_pid_namespace
    need_root
    execute(need_tool("unshare"), "-pf", "--mount-proc", Paths::RBPF, "record", "-m", "wall", "--",
            running(Rubies.default, "sleep 0.3; spin(0.1); sleep 0.1")).check
    assert_in_delta 0.4, report.seconds { |stack| stack.state == "sleep" }, 0.08
  end

  each_ruby "a fork has only its own threads", Rubies.named("2.6", "3.1", "3.2", "4.0.6") do |ruby|
    profile, child = record_script(ruby, <<~RUBY, "-m", "wall")
      Thread.new { sleep }.name = "left behind"
      sleep 0.05
      Process.wait(fork { puts $$; Thread.new { sleep 0.4 }.join })
    RUBY
    forked = profile.where { |stack| stack.process.pid == Integer(child.stdout) }

    refute_empty(profile.where { |stack| stack.thread == "left behind" })
    assert_empty(forked.select { |stack| stack.thread == "left behind" })
    assert_in_delta 0.4, states(profile) { |stack| forked.include?(stack) }["sleep"], 0.08
    assert_operator profile.seconds("Process.wait") { |stack| stack.state == "io" }, :>, 0.3
  end

  each_ruby "threads of every Ractor are there", WITH_RACTORS do |ruby|
    profile, child = record_script(ruby, <<~RUBY, "-m", "wall")
      def timed
        start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
        yield
        Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
      end
      def first = timed { sleep 0.5 }
      def second = timed { 3_000_000.times { nil } }
      ractors = [Ractor.new { Thread.new { first }.value }, Ractor.new { second }]
      puts ractors.map { |ractor| ractor.respond_to?(:take) ? ractor.take : ractor.value }
    RUBY
    slept, worked = child.stdout.split.map(&:to_f)

    assert_in_delta slept, profile.seconds("Object#first"), 0.05
    assert_in_delta worked, profile.seconds("Object#second"), 0.05
    assert_in_delta 0.5, profile.seconds("Object#first") { |stack| stack.state == "sleep" }, 0.08
    assert_operator profile.share(/\ARactor#/) { |stack| stack.state == "lock" }, :>, 0.1
  end

  def test_time_without_a_cpu_is_cpu_wait
    need_root
    cpu = Cpus.allowed.first
    pinned = ->(source, name) { [need_tool("taskset"), "-c", cpu, running(Rubies.default, source, name:)] }
    start(pinned.call("loop { }", "competitor.rb"))
    profile, child = record("-m", "wall", "-r", 499, "--", pinned.call(<<~RUBY, "starved.rb"))
      def delay = Process.clock_gettime(Process::CLOCK_MONOTONIC) - cpu_time
      before = delay
      spin(1.5)
      puts delay - before
    RUBY

    assert_in_epsilon Float(child.stdout), profile.seconds("Object#spin") { |stack| stack.state == "cpu_wait" }, 0.15
  end

  def test_a_thread_without_frames_has_a_marker
    # The main thread has run its script, and waits for the other to end.
    child = start_script(Rubies.default, <<~RUBY)
      straggler = Thread.new { begin; sleep; ensure; puts "ready"; sleep; end }
      Thread.pass until straggler.stop?
    RUBY
    profile, = record("-m", "wall", "-d", "0.3", "-p", child.pid)

    assert_equal [["[no Ruby frames]"]], profile.where { |stack| stack.thread == "main" }.map(&:names).uniq
  end

  NAPS = <<~'RUBY'
    require "io/wait"
    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    def timed(name, start = now) = yield.then { puts "took #{name} #{now - start}" }
    def rest(reader) = timed(:rest) { reader.wait_readable(0.11) }
    def nap = timed(:nap) { sleep 0.04 }
    puts "ready"
    $stdin.gets
    reader, _writer = IO.pipe
    10.times { rest(reader); nap }
  RUBY

  def test_rbpf_sleeps_with_its_target_and_wakes_with_it
    assert_naps start_script(Rubies.default, NAPS)
  end

  def test_rbpf_sleeps_beside_a_busy_thread_that_runs_no_ruby
    child = start_script(Rubies.default, <<~RUBY)
      require "fiddle"
      LIBC = Fiddle::Handle::DEFAULT
      def call(name, *words) = Fiddle::Function.new(LIBC[name], words.map { Fiddle::TYPE_LONG }, Fiddle::TYPE_INT).call(*words)
      lock = Fiddle.malloc(8)
      %w[init lock].each { |step| call("pthread_spin_\#{step}", lock, 0) }
      call("pthread_create", Fiddle.malloc(8), 0, LIBC["pthread_spin_lock"], lock)
      #{NAPS}
    RUBY

    assert_naps child
  end

  def test_a_long_wait_takes_little_room
    child = start_script(Rubies.default, "Array.new(200) { Thread.new { sleep } }; sleep 0.1; puts 'ready'; sleep")
    profile, = record("-m", "wall", "-d", 1, "-r", 999, "-p", child.pid)

    assert_operator profile.samples, :>, 150_000
    assert_equal profile.samples, profile.counters.taken
    assert_operator File.size(tmp("profile.rbpf")), :<, 20_000
  end

  private

  def assert_naps(child)
    recorder = start_recording("-m", "wall", "-r", 999, "--no-native", "-p", child.pid)
    wake_ups = -> { Integer(File.read("/proc/#{recorder.pid}/status")[/^voluntary_ctxt_switches:\s*(\d+)/, 1]) }
    before = wake_ups.call
    sleep 0.5
    assert_operator wake_ups.call - before, :<, 100
    child.stdin.puts
    recorder.check

    assert_equal %w[rest nap], measured(child).keys
    profile = report
    measured(child).each { |name, seconds| assert_in_delta seconds, profile.seconds("Object##{name}"), 0.045, name }
    assert_operator profile.seconds("Object#rest") { |stack| stack.state == "io" }, :>, 1.0
  end

  def assert_sleepers(profile)
    expected = { "main" => %w[lock Thread#join], "script.rb:2" => %w[sleep Kernel#sleep],
                 "reader" => %w[io IO#read], "popper" => %w[lock Thread::Queue#pop] }
    expected.each do |name, (state, leaf)|
      seconds = profile.seconds(leaf) { |stack| stack.thread == name && stack.state == state && stack.tid }
      assert_in_delta profile.json["duration_ns"] / 1e9, seconds, 0.1, "#{name}: #{profile}"
    end
  end
end
