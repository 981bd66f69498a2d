# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# Whatever one process does, rbpf neither crashes, hangs nor grows, and goes on with the others.
class OddTargetsTest < E2ETest
  include Scripts

  CORRUPTER = File.expand_path("native/corrupter.so", File.dirname(Paths::RBPF))
  MODES = %w[cpu wall].freeze
  GROWTH_LIMIT_KB = 64 * 1024

  def setup = need_root
  def ruby = Rubies.default
  def peak_kb(child) = Integer(File.read("/proc/#{child.pid}/status")[/^VmHWM:\s+(\d+)/, 1])

  # A healthy process, which works in Object#afterwards once it is told to.
  def bystander
    @bystander ||= start_script(ruby, "def afterwards = spin(0.3); puts 'ready'; afterwards while $stdin.gets")
  end

  # Records `pids` beside the bystander while the block runs.
  def assert_carries_on(pids, mode = "cpu")
    recorder = start_recording("-m", mode, "-r", 499, "-p", [*pids, bystander.pid].join(","))
    recorder.wait_until("it began its file") { File.exist?(tmp("profile.rbpf")) }
    before = peak_kb(recorder)
    yield recorder
    bystander.stdin.puts
    wait_for_frame(recorder, "Object#afterwards")
    assert_operator peak_kb(recorder) - before, :<, GROWTH_LIMIT_KB unless ENV["ASAN_OPTIONS"]
    recorder.stop.check
    report.tap { |profile| assert_equal profile.counters.taken, profile.counters.samples + profile.counters.lost }
  end

  def start_corrupter(ruby)
    start_script(ruby, <<~RUBY)
      class Deep
        def dive(left); left.zero? ? require(#{CORRUPTER.inspect}) : [1].each { dive(left - 1) }; end
      end
      3.times { Thread.new { sleep } }
      Thread.pass until Thread.list.count(&:stop?) == 3
      sleep 0.2
      Deep.new.dive(30)
    RUBY
  end

  def damage(target, order)
    target.stdin.write(order)
    target.wait_for(/#{order}\z/)
  end

  MODES.each do |mode|
    each_ruby("a VM that is wrecked during #{mode} sampling", Rubies.named(%w[system 3.4])) do |ruby|
      target = start_corrupter(ruby)
      profile = assert_carries_on(target.pid, mode) do
        %w[k 9 6 3 0].each do |order|
          target.wait_for_work(0.1)
          damage(target, order)
        end
      end
      assert_operator profile.samples("Deep#dive"), :>, 0
      assert_predicate target, :running?
    end
  end

  each_ruby("a VM that was wrecked before is recorded or refused", Rubies.named(%w[2.7 system 3.4])) do |ruby|
    target = start_corrupter(ruby)
    %w[k 8 4 0].each do |order|
      damage(target, order)
      child = rbpf("record", "-m", "wall", "-d", "100ms", "-p", target.pid)
      assert child.success? || (child.status == 1 && child.stderr.include?("self-check")), child
    end
  end

  def test_huge_names_are_cut
    target = start_script(ruby, <<~'RUBY')
      huge = "x" * (16 << 20)
      Thread.current.name = $0 = "t#{huge}"
      owner = Object.const_set("C#{huge}", Class.new)
      owner.class_eval("def m#{huge}; spin(0.2); end", "/#{huge}.rb")
      puts "ready"
      $stdin.gets
      owner.new.send("m#{huge}")
      puts "done"
      sleep
    RUBY
    profile = assert_carries_on(target.pid) { target.stdin.puts || target.wait_for(/done/) }
    frame = profile.frames.find { |each| each.name.match?(/\ACx+#mx+/) }
    assert_operator [frame.name.size / 2, frame.file.size].max, :<=, 4096
    assert_operator File.size(tmp("profile.rbpf")), :<, 1 << 20
  end

  def test_fifos_in_place_of_the_binary_a_library_and_its_debug_file
    FileUtils.cp(need_ruby(Rubies["source-static"]).path, tmp("ruby"))
    FileUtils.cp(CORRUPTER, tmp("corrupter.so"))
    write("corrupter.debug", "")
    execute("objcopy", "--strip-all", "--add-gnu-debuglink=corrupter.debug", "corrupter.so").check
    target = start_ready(tmp("ruby"), "--disable-gems", "-e", "def wait = require('./corrupter.so'); wait")
    FileUtils.rm(%w[ruby corrupter.so corrupter.debug].map { |name| tmp(name) })
    ["ruby", "ruby (deleted)", "corrupter.so", "corrupter.so (deleted)", "corrupter.debug"].each { |name| File.mkfifo(tmp(name)) }
    assert_carries_on(target.pid) { |recorder| wait_for_frame(recorder, "Object#wait") }
  end

  MODES.each do |mode|
    define_method("test_a_stopped_process_stays_stopped_in_#{mode}_mode") do
      target = start_script(ruby, BUSY)
      stopped = -> { File.read("/proc/#{target.pid}/status").match?(/^State:\s+T/) }
      target.signal("STOP")
      target.wait_until("it stopped", &stopped)
      assert_carries_on(target.pid, mode) do |recorder|
        assert stopped.call
        target.signal("CONT")
        wait_for_frame(recorder, "Busy#work")
      end
    end

    define_method("test_processes_that_die_while_they_are_examined_in_#{mode}_mode") do
      target = start_script(ruby, <<~RUBY)
        puts "ready"
        $stdin.gets
        60.times do |turn|
          pid = spawn(#{need_ruby(ruby).path.inspect}, "--disable-gems", "-e", "loop { Thread.new {}.join }")
          sleep turn * 0.0005
          Process.kill(:KILL, pid)
          Process.wait(pid)
        end
      RUBY
      recorder = nil
      assert_carries_on(target.pid, mode) do |running|
        recorder = running
        target.stdin.puts
        target.check
      end
      refute_match(/cannot|self-check/, recorder.stderr)
    end

    # epoll_wait() fails with EINTR after any handler, and even after a stop, as by ptrace.
    define_method("test_the_target_sees_no_signal_or_eintr_in_#{mode}_mode") do
      target = start_script(Rubies["system"], <<~RUBY)
        require "fiddle"
        def libc(name, *types) = Fiddle::Function.new(Fiddle::Handle::DEFAULT[name], types, Fiddle::TYPE_INT)
        int, pointer = Fiddle::TYPE_INT, Fiddle::TYPE_VOIDP
        epoll = libc("epoll_create1", int).call(0)
        wait = libc("epoll_wait", int, pointer, int, int)
        events = Fiddle::Pointer.malloc(64)
        (Signal.list.keys - %w[EXIT KILL STOP SEGV BUS ILL FPE VTALRM]).each { |name| trap(name) { puts name } }
        puts "ready"
        loop { spin(0.0005); puts "EINTR" if wait.call(epoll, events, 1, 10).negative? }
      RUBY
      assert_carries_on(target.pid, mode) { |recorder| wait_for_frame(recorder, "Object#spin") }
      assert_equal "ready\n", target.stdout
      target.signal("USR1")
      target.wait_for(/USR1/)
    end
  end
end
