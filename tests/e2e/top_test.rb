# frozen_string_literal: true

require "shellwords"

require_relative "../support/host"

class TopTest < HostCase
  TWO_THREADS = <<~'RUBY'
    def count(seconds) = spin(seconds) || sleep(0.01)
    def front = loop { count(0.02) }
    def back = loop { count(0.01) }
    Thread.new { Thread.current.name = "back\e[2J"; back }
    puts "ready"
    front
  RUBY

  def tmux(*arguments) = execute(need_tool("tmux"), "-S", tmp("tmux"), "-f", "/dev/null", *arguments).check.stdout

  # A screen is not drawn all at once, so this waits until it stands still.
  def screen(earlier = nil, deadline = Child.now + 30)
    shown = tmux("capture-pane", "-p")
    return shown if shown == earlier

    flunk "the screen never stood still:\n#{shown}" if Child.now > deadline
    sleep 0.1
    screen(shown, deadline)
  end

  # Presses keys, and waits until the screen matches.
  def press(*keys, expecting:)
    keys.each { |key| tmux("send-keys", key) }
    deadline = Child.now + 30
    shown = screen
    shown = screen until shown.match?(expecting) || Child.now > deadline
    assert_match expecting, shown
    shown
  end

  # Picks a row of a paused list, which keeps its order.
  def pick(shown, pattern, expecting:)
    press("Home", *["Down"] * (shown.lines.index { |line| line.match?(pattern) } - 4), "Enter", expecting:)
  end

  def test_each_name_of_a_thread_and_each_block_has_a_row
    ruby = start_script(Rubies.default, <<~RUBY)
      one = proc { 200_000.times.sum }
      two = proc { 200_000.times.sum }
      puts "ready"
      loop { { "early" => one, "late" => two }.each { |name, work| Thread.current.name = name; work.call } }
    RUBY
    tmux("new-session", "-d", "-x", 200, "-y", 40, "#{Paths::RBPF.shellescape} top -p #{ruby.pid} -r 499")
    [1, 2].each { |line| press(expecting: /block in <main> .*script.rb:#{line}$/) }
    press("t", expecting: /early of.*late of|late of.*early of/m)
  end

  def test_in_a_terminal
    threads = start_script(Rubies.default, TWO_THREADS)
    start_script(Rubies.default, BUSY)
    tmux("new-session", "-d", "-x", 200, "-y", 40, "#{Paths::RBPF.shellescape} top -a -r 499; echo status $?; sleep 100")
    [/By self time, in all processes/, /Busy#work/, /Object#front/, /Object#back/].each { |expecting| press(expecting:) }
    paused = press("Space", expecting: /\APAUSED/)
    sleep 1.5
    assert_equal paused, screen

    shown = pick(press("p", expecting: /Choose a process/), /s  #{threads.pid} /, expecting: /By self time, in #{threads.pid} /)
    refute_match(/Busy#work/, shown)
    shown = pick(shown, /  Object#count/, expecting: /Callers of Object#count/)
    assert_equal ["block in Object#back", "block in Object#front"], shown.scan(/block in \S+/).sort
    shown = pick(press("t", expecting: /Choose a thread/), /back\\/, expecting: /By self time, in back\\/)
    refute_match(/Object#front/, shown)
    press("s", expecting: /By total time.*\n.*\n.* 100\.0% /)

    [[3, 2], [40, 8], [120, 30]].each { |columns, lines| tmux("resize-window", "-x", columns, "-y", lines) }
    press(expecting: /\APAUSED(.*\n){29}q quit/)
    press("Space", "Left", "Left", expecting: /\ALast.*\n.*\nBy total time, in all processes/)
    press("q", expecting: /^status 0/)
  end

  def test_into_a_pipe
    child = start_script(Rubies.default, BUSY)
    top = rbpf!("top", "-p", child.pid, "-d", "2500ms", "--sort", "total", "--limit", 4)
    tables = top.stdout.split("\n\n")

    assert_operator tables.size, :>=, 2
    assert_match(/\ALast .* of CPU time in \d+ samples\n +Self +Total +Method(\n.*){4}\z/, tables.last)
    assert_match(/\d\d\.\d% .* Busy#work/, tables.last)
    refute_includes top.stdout, "\e"
    assert_match(/\ALast.*\n\z/, execute("bash", "-o", "pipefail", "-c", '"$0" top -a | head -1', Paths::RBPF).check.stdout)
  end

  def test_groups_own_lines_and_idle_by_key
    child = start_workload(Rubies["system"], "pool_tests.rb")
    tmux("new-session", "-d", "-x", 120, "-y", 24, "#{Paths::RBPF.shellescape} top -p #{child.pid} -m wall")
    shown = press(expecting: /\ALast .*: CPU \d+%, GC \d+%, GVL wait \d+%, memory \d+ MiB; .* idle not shown\n(.*\n)*.*Kernel#sleep/)
    refute_match(/Queue#pop/, shown)
    press("i", expecting: /idle included\n(.*\n)*.*Queue#pop/)
    press("i", "b", expecting: /By test, .*\n.* Runs +Test\n(.*CartTest#test_(naps|computes)\n){2}/)

    shown = pick(press("Space", expecting: /\APAUSED/), /test_naps/, expecting: /By self time, in CartTest#test_naps/)
    refute_match(/test_computes/, shown)
    press("m", expecting: /By your own lines, in CartTest#test_naps.*\n.*\n.* pool_tests.rb:14 +Kernel#sleep/)
    press("Escape", expecting: /By test, in all processes/)
    press("b", expecting: /By your own lines, in all processes/)
  end

  def test_groups_into_a_pipe
    child = start_workload(Rubies["system"], "pool_tests.rb")
    table = last_table(child, "-m", "wall", "--by", "test", "--mine")

    assert_match(/ idle not shown \(--idle\)\n +CPU +GC +GVL wait +DB wait +Total +Runs +Test/, table)
    assert_match(/ \d+\+? +CartTest#test_naps +\S*pool_tests.rb:14 +Kernel#sleep$/, table)
    [%w[--by gem], %w[--by pid --mine]].each { assert_equal 2, rbpf("top", "-p", child.pid, *_1).status }
  end

  # Of three threads that never block, two are queued at any moment.
  def test_the_gvl_and_memory_of_each_process_in_either_mode
    child = start_script(Rubies.default, <<~RUBY)
      idle = fork { sleep }
      ballast = "x" * (100 << 20)
      started = Queue.new
      2.times { Thread.new { started << 1; loop { nil } } }
      2.times { started.pop }
      puts "ready \#{idle}"
      loop { nil }
    RUBY
    pids = [child.pid, Integer(child.stdout[/ready (\d+)/, 1])]
    { "cpu" => "~", "wall" => "" }.each do |mode, mark|
      table = last_table(child, "-m", mode, "--by", "pid")
      rows = ["(all)", *pids].map { table.match(/% +#{mark}(\d+)% +(\d+) MiB .* #{Regexp.escape(_1.to_s)}( |$)/).captures.map(&:to_i) }
      sizes = pids.map { File.read("/proc/#{_1}/status")[/VmRSS:\s*(\d+)/, 1].to_i / 1024.0 }

      rows.zip([200, 200, 0], [sizes.sum, *sizes]) do |(gvl, memory), waiting, resident|
        assert_in_delta waiting, gvl, 40, table
        assert_in_delta resident, memory, 2, table
      end
    end
  end

  def last_table(child, *flags) = rbpf!("top", "-p", child.pid, "-d", "1500ms", *flags).stdout.split("\n\n").last

  def test_old_samples_leave_the_window
    top = rbpf("top", "--window", "500ms", "--", running(Rubies.default, <<~RUBY))
      def early = loop { spin(0.01) }
      def late = loop { spin(0.01) }
      %i[early late].each { |name| Thread.new { send(name) }.tap { sleep 2 }.kill }
      puts "own"
      exit 7
    RUBY

    assert_equal [7, "own\n"], [top.status, top.stdout]
    assert_match(/Object#early/, top.stderr)
    assert_equal ["late"], top.stderr.split("\n\n").last.scan(/  Object#(early|late)/).flatten
  end
end
