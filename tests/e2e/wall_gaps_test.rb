# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# Wall mode invents nothing and drops nothing when rbpf or its target is held up, or short of descriptors.
# tests/unit/replay_wall_test.c has the same tick for tick; these need the real scheduler.
class WallGapsTest < E2ETest
  include Scripts

  RATE = 499

  def test_waits_within_a_stall_of_the_loader_are_exact
    target = start_script(Rubies.default, <<~'RUBY')
      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      def before = $stdin.gets
      def unseen = sleep(1)
      def after = $stdin.gets
      puts "ready"
      before
      start = now
      unseen
      puts "took unseen #{now - start}"
      puts "slept"
      start = now
      after
      puts "took after #{now - start}"
    RUBY
    recorder = start_recording("-m", "wall", "-r", RATE, "-p", target.pid)
    wait_for_frame(recorder, "Object#before")
    recorder.signal("STOP")
    wait_for_stop(recorder)
    target.stdin.puts
    target.wait_for(/^slept/)
    recorder.signal("CONT")
    wait_for_frame(recorder, "Object#after")
    target.stdin.puts
    recorder.check
    profile = report

    assert_in_delta measured(target)["unseen"], profile.seconds("Object#unseen"), 0.03
    assert_equal profile.counters.taken, profile.samples + profile.counters.lost
    assert_operator profile.seconds("Object#after"), :<=, measured(target)["after"] + 0.1
    assert_operator profile.seconds, :<=, (profile.json["duration_ns"] / 1e9) + 0.01
  end

  def test_more_processes_than_descriptors_are_all_there
    limit = 63 + (2 * File.read("/sys/devices/system/cpu/possible")[/\d+$/].to_i)
    target = start_script(Rubies.default, <<~RUBY)
      def worker(started, reader) = started.write(".").then { reader.read }
      reader, _writer = IO.pipe
      count, started = IO.pipe
      #{2 * limit}.times { fork { worker(started, reader) } }
      count.read(#{2 * limit})
      puts "ready"
      sleep
    RUBY
    need_root
    recorder = start(need_tool("prlimit"), "--nofile=#{limit}", Paths::RBPF, "record", "-m", "wall", "-p", target.pid)
    recorder.wait_until("it saw every worker") do
      File.exist?(tmp("profile.rbpf")) && report.where("Object#worker").uniq { |stack| stack.process.pid }.size == 2 * limit
    end
    recorder.stop.check

    assert_equal 0, report.counters.unresolved
  end

  # The C library's fork leaves the child as Ruby's does before the VM has reset its list of threads.
  each_ruby "a fork has none of its parent's M:N threads", Rubies.named("3.3", "3.4") do |ruby|
    target = start_script(ruby, <<~RUBY, env: { "RUBY_MN_THREADS" => "1" })
      require "fiddle"
      def call(name) = Fiddle::Function.new(Fiddle::Handle::DEFAULT[name], [], Fiddle::TYPE_INT, need_gvl: true).call
      def parked = sleep
      def child = call("pause")
      threads = Array.new(5) { Thread.new { parked } }
      Thread.pass until threads.all?(&:stop?)
      puts "ready"
      $stdin.gets
      child if call("fork").zero?
      sleep
    RUBY
    recorder = start_recording("-m", "wall", "-p", target.pid)
    target.stdin.puts
    wait_for_frame(recorder, "Object#child")
    recorder.stop.check
    profile = report

    assert_equal [target.pid], profile.where("Object#parked").map { |stack| stack.process.pid }.uniq
    threads = rbpf!("snapshot", "-p", profile.where("Object#child").first.process.pid).stdout
    assert_includes threads, "Object#child"
    refute_includes threads, "Object#parked"
  end

  TWO_THREADS = "Thread.new { sleep }.name = 'sleeper'\n#{BUSY}".freeze

  def test_a_process_that_a_signal_stops_is_stopped
    target = start_script(Rubies.default, TWO_THREADS)
    assert_stopped(target) do
      target.signal("STOP")
      wait_for_stop(target)
    end
  end

  def test_a_process_in_a_frozen_cgroup_is_stopped
    need_root
    mount = need("cgroup v2", File.read("/proc/self/mounts")[/^\S+ (\S+) cgroup2 /, 1])
    target = start_script(Rubies.default, TWO_THREADS)
    Dir.mkdir(cgroup = "#{mount}/rbpf-frozen-#{target.pid}")
    begin
      File.write("#{cgroup}/cgroup.procs", target.pid)
      assert_stopped(target) do
        File.write("#{cgroup}/cgroup.freeze", "1")
        target.wait_until("it froze") { File.read("#{cgroup}/cgroup.events").include?("frozen 1") }
      end
    ensure
      target.kill
      Dir.rmdir(cgroup)
    end
  end

  private

  def wait_for_stop(child)
    child.wait_until("it stopped") { Dir["/proc/#{child.pid}/task/*/status"].all? { |path| File.read(path).match?(/^State:\s+T/) } }
  end

  def stopped_threads(profile) = profile.where { |stack| stack.state == "stopped" }.map(&:thread).uniq.sort

  # Whether it stops while it is recorded or before, and in a snapshot.
  def assert_stopped(target)
    recorder = start_recording("-m", "wall", "-p", target.pid)
    recorder.wait_until("it saw both threads") { File.exist?(tmp("profile.rbpf")) && report.stacks.uniq(&:thread).size > 1 }
    assert_empty stopped_threads(report)
    yield
    recorder.wait_until("it saw them stop") { stopped_threads(report) == %w[main sleeper] }
    recorder.stop.check

    File.delete(tmp("profile.rbpf"))
    recorder = start_recording("-m", "wall", "-p", target.pid)
    wait_for_frame(recorder, "Kernel#sleep")
    recorder.stop.check
    assert_equal %w[stopped], report.stacks.map(&:state).uniq
    threads = JSON.parse(rbpf!("snapshot", "--json", "-p", target.pid).stdout)["threads"]
    assert_equal %w[stopped stopped], (threads.map { |thread| thread["state"] })
  end
end
