# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# What record, stat, top and the agent have in common: signals, a command's end, notes and losses.
class SessionTest < E2ETest
  include Scripts

  SIGNALS = %w[QUIT USR1 USR2 ALRM ABRT PROF PWR IO XCPU 34 64].freeze
  COMMANDS = { "record" => [], "stat" => [], "top" => [], "agent" => %w[--dir out] }.freeze

  def setup = need_root
  def ruby = Rubies.default
  def number(signal) = Signal.list.fetch(signal) { Integer(signal) }

  def start_session(*arguments, **options)
    start_rbpf(*arguments, **options).tap { |child| child.wait_for(/profiling Ruby/, stream: :stderr) }
  end

  def test_signals_go_to_the_command_and_recording_goes_on
    recorder = start_session("record", "--", running(ruby, <<~RUBY))
      #{SIGNALS.map { |signal| number(signal) }}.each { |number| trap(number) { puts "got \#{number}" } }
      puts "ready"
      $stdin.gets
      def afterwards = spin(0.1)
      afterwards
      exit 7
    RUBY
    recorder.wait_for(/^ready/)
    SIGNALS.each do |signal|
      recorder.signal(number(signal))
      recorder.wait_for(/^got #{number(signal)}$/)
    end
    recorder.stdin.puts

    assert_equal 7, recorder.status
    assert_equal SIGNALS.size, recorder.stdout.scan("got").size
    assert_operator report.samples("Object#afterwards"), :>, 0
  end

  def test_a_signal_from_the_command_is_not_sent_back
    # rbpf takes signals in the order of their numbers, so a USR1 would come back before the USR2.
    child = rbpf!("record", "--", running(ruby, <<~RUBY))
      seen = []
      %w[USR1 USR2].each { |name| trap(name) { seen << name } }
      Process.kill("USR1", Process.ppid)
      system("/bin/sh", "-c", "kill -USR2 \#{Process.ppid}")
      sleep 0.01 while seen.empty?
      puts seen.first
    RUBY
    assert_equal "USR2\n", child.stdout
  end

  def test_without_a_command_any_signal_ends_the_recording_in_good_order
    target = start_script(ruby, "puts 'ready'; sleep")
    recorder = start_session("record", "-m", "wall", "-p", target.pid, "-o", "out.json")
    recorder.stop("USR1").check

    assert_equal "wall", JSON.parse(File.read(tmp("out.json")))["mode"]
    assert_predicate target, :running?
  end

  def test_a_signal_to_check_ends_its_command
    command = running(ruby, "File.write('pid.new', $$); File.rename('pid.new', 'pid'); sleep").join(" ")
    check = start_rbpf("check", "--base", command, "--head", command)
    check.wait_until("its command ran") { File.exist?(tmp("pid")) }

    assert_equal 1, check.stop("USR1").status
    assert_match(/interrupted/, check.stderr)
    refute_path_exists "/proc/#{File.read(tmp('pid'))}/exe"
  end

  COMMANDS.each do |command, flags|
    define_method("test_#{command}_says_that_a_ruby_outlives_the_command") do
      child = start_session(command, *flags, "--", running(ruby, <<~RUBY))
        $stdin.gets
        fork { sleep }
        exit 5
      RUBY
      child.stdin.puts

      assert_equal 5, child.status
      assert_equal 1, child.stderr.scan(/^rbpf: the command ended and left 1 Ruby process running/).size, child
      kept = { "record" => "profile.rbpf", "agent" => "out" }[command]
      assert_match(/left 1 Ruby process running/, report(kept).json["notes"].join) if kept
    end

    define_method("test_#{command}_suggests_the_flag_for_a_pid") do
      child = rbpf(command, *flags, 20_031)
      assert_equal 127, child.status
      assert_match(/use -p 20031$/, child.stderr)
    end
  end

  def test_a_command_that_waits_for_its_children_leaves_none
    child = rbpf!("record", "--", running(ruby, "spin(0.1); Process.wait(fork { spin(0.01) })"))
    refute_match(/left .* running/, child.stderr)
  end

  def test_stat_keeps_notes_in_its_json
    assert_match(/no Ruby ran/, rbpf!("stat", "--json", "-o", "stat.json", "--", "true").stderr)
    assert_match(/no Ruby ran/, JSON.parse(File.read(tmp("stat.json")))["notes"].join)
  end

  def test_top_tells_each_note_once_and_what_it_truncated
    target = start_script(ruby, <<~RUBY)
      def deep(levels) = levels.zero? ? loop { spin(1) } : deep(levels - 1)
      Thread.current[:job] = "x" * 5000
      puts "ready"
      deep(5000)
    RUBY
    top = start_session("top", "--label", "job", "--no-native", "-p", target.pid)
    top.wait_until("it printed two tables") { top.stdout.scan(/^Last .* in [1-9]/).size >= 2 }
    top.stop.check

    assert_equal 1, top.stderr.scan(/label job has values over/).size, top
    assert_match(/figures are incomplete: .* truncated.*too deep.*\(too_deep\)/, top.stderr)
  end

  def start_waiting_recorder(*flags)
    @target = start_script(ruby, "puts 'ready'; sleep")
    start_session("record", "-m", "wall", "-r", 41, "-p", @target.pid, *flags).tap do |recorder|
      recorder.wait_until("it named its file") { Dir.glob("*.rbpf", base: tmp).any? }
    end
  end

  [[], %w[-o named.rbpf]].each do |flags|
    define_method("test_a_profile_whose_#{flags.empty? ? 'default' : 'given'}_name_is_taken_gets_another") do
      name = flags.last || "profile.rbpf"
      first = start_waiting_recorder(*flags)
      rbpf!("record", "-r", 43, *flags, "--", "true")
      other = name.sub(".", "-#{first.pid}.")

      assert_match(/Wrote #{other}\. Next: rbpf report #{other}$/, first.stop.check.stderr)
      assert_equal([43, 41], [name, other].map { |file| report(file).json["rate"] })
      assert_operator report(other).samples("Kernel#sleep"), :>, 0
    end
  end

  def test_a_profile_that_was_deleted_is_written_again
    recorder = start_waiting_recorder
    File.delete(tmp("profile.rbpf"))
    recorder.stop.check
    assert_equal 41, report.json["rate"]
  end

  def test_no_file_is_said_to_be_written_to_a_device
    refute_match(/Wrote/, rbpf!("record", "-o", "/dev/null", "--", "true").stderr)
  end
end
