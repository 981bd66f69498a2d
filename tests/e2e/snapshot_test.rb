# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

class SnapshotTest < E2ETest
  include Scripts

  DEADLOCK = <<~RUBY
    def take_both(first, second)
      first.lock
      Thread.pass until second.locked?
      second.lock
    end
    a, b = Mutex.new, Mutex.new
    threads = [Thread.new { take_both(a, b) }, Thread.new { take_both(b, a) }, Thread.new { sleep 0.01 until a.locked?; a.lock }]
    threads[0].name = "alpha\e[2J"
    threads[2].name = "victim"
    sleep 0.02 until threads.all? { |thread| thread.backtrace_locations.first&.label&.end_with?("lock") && thread.stop? }
    puts "ready"
    $stdin.gets
    puts "busy"
    loop { nil }
  RUBY

  each_ruby "a deadlock shows both threads", Rubies.packaged + Rubies.from_source + Rubies.named("3.4-stripped", "debian-13") do |ruby|
    child = start_script(ruby, DEADLOCK)
    threads = settled(child) { |all| all.map { |thread| thread["state"] } == %w[io lock lock lock] }

    assert_equal([["main", nil, false], ["alpha\e[2J", 2, true], ["script.rb:7", 1, true], ["victim", 1, false]],
                 threads.map { |thread| thread.values_at("thread", "mutex_holder", "deadlocked") })
    assert_equal child.pid, threads[0]["tid"]
    threads[1..2].each do |thread|
      assert_equal([["block in <main>", 7], ["Object#take_both", 4]],
                   thread["frames"].first(2).map { |frame| frame.values_at("name", "line") })
    end

    child.stdin.puts
    child.wait_for(/^busy/)
    threads = settled(child) { |all| all[0]["state"] == "running" }
    assert_equal([true, false, false, false], threads.map { |thread| thread["holds_gvl"] })
  end

  def test_text_names_the_deadlock_and_keeps_names_harmless
    child = start_script(Rubies.default, DEADLOCK)
    settled(child) { |all| all[0]["state"] == "io" }
    text = rbpf!("snapshot", "-p", child.pid).stdout

    assert_match(/^GVL +free\nDeadlock +thread 2 "alpha\\.*", thread 3 "script.rb:7"$/, text)
    assert_match(/^Thread 4 "victim", tid \d+: lock, waits for a Mutex held by thread 2 /, text)
    assert_match(/^ +Object#take_both +\S+script.rb:4$/, text)
    refute_includes text, "\e"
  end

  def test_negative_lines_keep_their_sign
    child = start_script(Rubies.default, %(puts "ready"; eval("Thread.new {\\nsleep }", binding, "page.haml", -4).join))
    thread = settled(child) { |all| all.map { _1["state"] } == %w[lock sleep] }.last

    assert_equal ["page.haml:-4", -3], [thread["thread"], thread["frames"].first["line"]]
    assert_match(/^Thread 2 "page.haml:-4".*\n.* page.haml:-3$/, rbpf!("snapshot", "-p", child.pid).stdout)
  end

  each_ruby "Ractors and parked threads are listed", Rubies.named("3.3", "4.0.6") do |ruby|
    child = start_script(ruby, "Ractor.new { Ractor.receive }; Ractor.new { sleep 1000 }; puts 'ready'; sleep")
    threads = settled(child) { |all| all.map { |thread| thread["state"] } == %w[sleep lock sleep] }

    assert_equal([1, 2, 3], threads.map { |thread| thread["ractor"] })
    assert_nil threads[2]["tid"]
  end

  def test_it_needs_no_bpf
    need_root
    child = start_script(Rubies.default, "puts 'ready'; sleep")
    snapshot = execute(need_tool("setpriv"), "--bounding-set=-all,+sys_ptrace", "--inh-caps=-all",
                       Paths::RBPF, "snapshot", "-p", child.pid).check

    assert_match(/^Thread 1 "main"/, snapshot.stdout)
  end

  def test_mistakes_are_explained
    other = start("sleep", 100)
    [[[], 2, /-p PID/], [%w[-p 1,2], 2, /one process/], [%w[-p x], 2, /--pid/],
     [["-p", other.pid], 1, /is not Ruby/], [["-p", (2**22) + 1], 1, /no process/]].each do |arguments, status, message|
      child = rbpf("snapshot", *arguments)
      assert_equal [status, ""], [child.status, child.stdout]
      assert_match message, child.stderr
    end
  end

  private

  # A thread takes a moment to get from its last line into the kernel.
  def settled(child)
    threads = nil
    child.wait_until("its threads settled", timeout: 20) do
      threads = JSON.parse(rbpf!("snapshot", "-p", child.pid, "--json").stdout)["threads"]
      threads if yield threads
    end
  rescue Child::Failure => e
    flunk "#{e.message}\n#{threads}"
  end
end
