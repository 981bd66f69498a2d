# frozen_string_literal: true

require "pty"
require "timeout"

require_relative "../support/e2e"
require_relative "../support/scripts"

# `rbpf record` as a command: how it ends, what it leaves and what it says.
class RecordTest < E2ETest
  include Scripts

  NOBODY = 65_534

  def setup = need_root
  def ruby = Rubies.default
  def busy = @busy ||= start_script(ruby, BUSY)

  def assert_fails(status, message, child)
    assert_equal status, child.status, child
    assert_match message, child.stderr
    assert_operator child.stderr.lines.size, :<=, 2, child
  end

  def test_the_summary_leads_with_tests_and_says_what_to_ask_next
    write("nap_test.rb", <<~RUBY)
      require "minitest/autorun"
      class NapTest < Minitest::Test
        def test_nap = 3.times { sleep 0.05 }
      end
    RUBY
    _, child = record("-m", "wall", "--", once_attached(need_ruby(Rubies["system"]).command("nap_test.rb")))

    assert_match(/^Test +Runs .*\nNapTest#test_nap +1 .*\n.* nap_test.rb:3 +Kernel#sleep +3 waits$/, child.stderr)
    assert_match(/Next: rbpf report\n +rbpf report --mine .*\n +rbpf report --slowest /, child.stderr)
  end

  def test_the_summary_names_the_hottest_method_and_the_next_command
    _, child = record_script(ruby, "spin(0.2); puts 'own output'")
    assert_equal "own output\n", child.stdout
    assert_match(/Method\n +\d+\.\d% .* (Object#spin|Process.clock_gettime)/, child.stderr)
    assert_match(/[\d,]+ taken, [\d,]+ recorded, 0 lost/, child.stderr)
    assert_match(/Next: rbpf report\n\z/, child.stderr)
    refute_includes child.stderr, "\e"
    assert_equal [999, "cpu"], report.json.values_at("rate", "mode")
  end

  def test_a_terminal_gets_a_live_line
    seen = +""
    PTY.spawn(Paths::RBPF, "record", "-p", busy.pid.to_s, chdir: tmp) do |screen, keyboard, pid|
      read_until = ->(pattern) { Timeout.timeout(Child::TIMEOUT) { seen << screen.readpartial(4096) until seen.match?(pattern) } }
      read_until[/\r\e\[Krecording .* samples, 0 lost, 1 process; hottest: /]
      keyboard.write("\C-c")
      read_until[/Next: rbpf report/]
      assert_predicate Process.wait2(pid).last, :success?
    end
    assert_equal 99, report.json["rate"]
    assert_busy report
  end

  %w[INT TERM HUP KILL].each do |signal|
    define_method("test_sig#{signal.downcase}_leaves_a_readable_file") do
      recorder = start_recording("-p", busy.pid)
      wait_for_frame(recorder, "Object#spin")
      assert_equal signal == "KILL" ? 137 : 0, recorder.stop(signal).status
      assert_busy report
      assert_predicate busy, :running?
    end
  end

  def test_the_targets_exit_ends_the_recording
    recorder = start_recording("-p", busy.pid)
    wait_for_frame(recorder, "Object#spin")
    busy.stop("KILL")
    recorder.check
    assert_busy report
  end

  def test_a_command_keeps_its_stdin_and_exit_status
    child = rbpf("record", "--", running(ruby, "exit Integer($stdin.read)"), input: "7")
    assert_equal 7, child.status, child
    assert_equal 128 + 9, rbpf("record", "--", running(ruby, "Process.kill(:KILL, $$)")).status
    assert_fails 127, /cannot run no-such-program/, rbpf("record", "--", "no-such-program")
    assert_match(/ran no Ruby/, rbpf!("record", "--", "true").stderr)
  end

  def test_a_command_gets_our_sigterm
    recorder = start_recording("--", running(ruby, BUSY))
    wait_for_frame(recorder, "Object#spin")
    assert_equal 128 + 15, recorder.stop.status
    assert_busy report
  end

  def test_a_command_outlives_the_duration
    recorder = start_recording("-d", "200ms", "--", running(ruby, "spin(0.05); $stdin.gets; def late; spin(0.05); end; late; exit 3"))
    recorder.wait_for(/Next: rbpf report/, stream: :stderr)
    recorder.stdin.puts
    assert_equal 3, recorder.status
    assert_empty report.where("Object#late")
  end

  def test_a_command_inherits_nothing_of_ours
    probe = 'p [Process.getpriority(Process::PRIO_PROCESS, 0), Process.getrlimit(:NOFILE), Dir.children("/proc/self/fd").size,
                File.read("/proc/self/status")[/SigBlk.*\nSigIgn.*/]]'
    assert_equal execute(running(ruby, probe)).stdout, rbpf!("record", "--", running(ruby, probe)).stdout
  end

  def test_the_default_file_is_kept_once_and_a_named_one_is_replaced
    write("profile.rbpf", "earlier")
    write("named.rbpf", "earlier")
    rbpf!("record", "--", "true")
    assert_match(/Next: rbpf report named.rbpf$/, rbpf!("record", "-o", "named.rbpf", "--", "true").stderr)
    assert_equal "earlier", File.read(tmp("profile.rbpf.old"))
    assert_equal %w[named.rbpf profile.rbpf profile.rbpf.old], Dir.children(tmp).sort
    rbpf!("report", "named.rbpf")
  end

  def test_the_suffix_or_the_flag_chooses_the_format
    rbpf!("record", "-o", "out.json", "--", running(ruby, "spin(0.1)"))
    assert_operator Profile.new(File.read(tmp("out.json"))).samples("Object#spin"), :>, 0
    child = record_work(busy, 0.1, "-o", "-", "--format", "collapsed", "--no-native", "-r", 999).check
    assert_match(/^<main>;Busy#work;.* \d+$/, child.stdout)
  end

  def test_under_sudo_the_command_and_the_file_are_the_users
    File.chown(NOBODY, NOBODY, tmp)
    FileUtils.mkdir(tmp("bin"))
    File.symlink("/usr/bin/ruby", tmp("bin/managed-ruby"))
    env = { "SUDO_UID" => NOBODY.to_s, "SUDO_GID" => NOBODY.to_s, "SUDO_USER" => "nobody", "PATH" => tmp("bin") }
    child = rbpf!("record", "--", "managed-ruby", "-e", "p [Process.uid, Process.gid, Process.groups, Dir.home]", env:)
    assert_equal [NOBODY, NOBODY, [NOBODY], Dir.home("nobody")].inspect, child.stdout.chomp
    assert_includes child.stderr, File.realpath("/usr/bin/ruby")
    assert_equal NOBODY, File.stat(tmp("profile.rbpf")).uid
  end

  def test_real_sudo_keeps_the_users_path_when_told_to
    FileUtils.mkdir(tmp("bin"))
    File.symlink(need_ruby(ruby).path, tmp("bin/ruby"))
    path = "#{tmp('bin')}:#{ENV.fetch('PATH')}"
    child = execute(need_tool("sudo"), "-E", "env", "PATH=#{path}", Paths::RBPF, "record", "--", "ruby", "-e", "")
    assert_includes child.check.stderr, "Ruby #{ruby.version}, #{File.realpath(ruby.path)}"
  end

  def test_a_pid_that_is_no_ruby_process
    write("profile.rbpf", "earlier")
    assert_fails 1, /there is no process 4194304/, rbpf("record", "-p", 4_194_304)
    other = start("sleep", "100")
    assert_fails 1, %r{process #{other.pid} \(/\S+/sleep\) is not Ruby}, rbpf("record", "-p", other.pid)
    assert_equal "earlier", File.read(tmp("profile.rbpf"))
  end

  def test_a_thread_id_leads_to_its_process
    target = start_script(ruby, "Thread.new { puts 'ready'; sleep }.join")
    thread = (Dir.children("/proc/#{target.pid}/task") - [target.pid.to_s]).first
    assert_fails 1, /Use -p #{target.pid}/, rbpf("record", "-p", thread)
  end

  def without(capabilities, *arguments)
    execute("setpriv", "--bounding-set", capabilities.map { |name| "-#{name}" }.join(","), Paths::RBPF, *arguments)
  end

  def test_a_missing_capability_is_named
    assert_fails 1, /takes CAP_BPF\. /, without(%w[sys_admin bpf], "record", "-p", busy.pid)
    assert_fails 1, /takes CAP_PERFMON\. /, without(%w[sys_admin perfmon], "record", "-p", busy.pid)
    assert_fails 1, /takes CAP_SYS_PTRACE/, without(%w[sys_ptrace], "record", "-p", busy.pid)
  end

  def test_a_kernel_without_btf
    child = execute("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh",
                    Paths::RBPF, "record", "-p", busy.pid)
    assert_fails 1, /no BTF.*CONFIG_DEBUG_INFO_BTF/, child
  end

  def test_an_unwritable_output_is_found_before_the_command_runs
    assert_fails 125, %r{absent/out.rbpf}, rbpf("record", "-o", "absent/out.rbpf", "--", "touch", "ran")
    refute_path_exists tmp("ran")
  end

  def test_a_full_disk_is_an_error_and_keeps_what_was_written
    FileUtils.mkdir(tmp("small"))
    script = 'mount -t tmpfs -o size=8k none small && "$@"; status=$?; cp small/out.rbpf .; exit $status'
    target = start_script(ruby, "puts 'ready'; loop { eval(\"def m\#{rand(10**15)}; spin(0.002); end\").then { send(_1) } }")
    child = execute("unshare", "--mount", "sh", "-c", script, "sh", Paths::RBPF, "record", "--no-native", "-r", 299,
                    "-o", "small/out.rbpf", "-p", target.pid)
    assert_fails 1, /cannot write small.out.rbpf.*No space left/, child
    assert_operator report("out.rbpf").samples("Object#spin"), :>, 0
  end

  def test_wrong_usage
    [[], %w[-p 1 true], %w[-p x], ["-p", "1,"], %w[-p 1 -r 0], %w[-p 1 -r 1000000], %w[-p 1 -d soon], %w[-p 1 -m other],
     %w[-p 1 -o out.xyz], %w[-f -p 1], %w[-o - -- true]].each do |arguments|
      assert_fails 2, /See 'rbpf record --help'/, rbpf("record", *arguments)
    end
  end
end
