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
    press("Home", *["Down"] * (shown.lines.index { |line| line.match?(pattern) } - 3), "Enter", expecting:)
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
    press("Space", "Left", "Left", expecting: /\ALast.*\nBy total time, in all processes/)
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
