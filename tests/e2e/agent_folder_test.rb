# frozen_string_literal: true

require_relative "../support/agent"

# The agent's folder when the disk fills, files vanish or the clock is wrong.
class AgentFolderTest < AgentCase
  RATE = 99

  def setup
    super
    @sleeper = start_script(Rubies.default, "puts 'ready'; sleep")
  end

  def start_agent(*flags, every: 1) = super("-m", "wall", "-p", @sleeper.pid, *flags, every:)

  def start_on_full_disk(**options)
    mount("out", "-t", "tmpfs", "-o", "size=256k", "tmpfs")
    start_agent(**options).tap do |agent|
      assert_raises(Errno::ENOSPC) { File.write(tmp("out/filler"), "x" * (1 << 20)) }
      agent.wait_for(/No space left/, stream: :stderr)
    end
  end

  # One thread sleeps all along, so each tick since the start is either recorded or lost.
  def assert_all_counted
    whole = report("out")
    counters = whole.counters
    last = report(intervals.last).json
    seconds = (last["start_unix_ns"] + last["duration_ns"] - whole.json["start_unix_ns"]) / 1e9

    assert_operator counters.lost, :>, 0
    assert_equal counters.lost, counters.reasons["not_written"]
    assert_in_delta seconds * RATE, counters.samples + counters.lost, 0.5 * RATE
    whole.json["notes"].join
  end

  def test_intervals_lost_to_a_full_disk_are_counted
    agent = start_on_full_disk
    agent.wait_until("it counted two lost intervals") { report("out").counters.lost > 1.5 * RATE }
    File.delete(tmp("out/filler"))
    agent.wait_for(/writing to out again/, stream: :stderr)
    agent.stop.check

    assert_match(/the agent lost \d+ samples between .* UTC: .*No space left/, assert_all_counted)
    assert_equal 1, agent.stderr.scan("the agent lost").size
  end

  def test_a_gap_is_counted_when_the_disk_stays_full
    agent = start_on_full_disk
    assert_equal 1, agent.stop.status
    assert_match(/the agent lost/, assert_all_counted)
  end

  def test_writing_to_a_deleted_interval_is_a_loss
    agent = start_agent(every: "1h")
    File.delete(*intervals)
    agent.wait_for(/was deleted while it was being written/, stream: :stderr)

    assert_equal 1, agent.stop.status
    assert_match(/the agent lost .* was deleted/, assert_all_counted)
  end

  def test_sleep_is_written_before_the_interval_ends
    agent = start_agent(every: "1h")
    agent.wait_until("it wrote some sleep") { report("out").samples("Kernel#sleep") > RATE }
    assert_operator intervals.size, :<=, 2
  end

  # An interval of an agent whose clock was ahead. Returns its path.
  def plant(time, name)
    FileUtils.mkdir_p(tmp("out"))
    rbpf!("record", "--no-native", "-o", name_at(time), "--", running(Rubies.default, "def #{name} = spin(0.05)\n#{name}"))
    tmp(name_at(time))
  end

  def pushed?(store, frame) = store.parts.any? { |part| part.stacks.flatten.include?(frame) }

  def test_a_file_from_the_future_names_no_other_and_is_pruned_in_its_turn
    future = plant(Time.now + 86_400, "early")
    store = start_store
    agent = start_agent("--keep", "12K", "--push", store.url)
    agent.wait_until("it deleted that file") { !File.exist?(future) }
    agent.stop.check

    assert_match(/dated in the future/, agent.stderr)
    assert_match(/deleted before they could be pushed/, agent.stderr)
    intervals.each { |file| assert_equal tmp(name_at(Time.at(0, report(file).json["start_unix_ns"], :nsec))), file }
    assert pushed?(store, "Kernel#sleep")
    refute pushed?(store, "Object#early")
  end

  def test_a_cursor_from_the_future_holds_up_nothing_and_repeats_nothing
    soon = Time.now + 3
    future = plant(soon, "early")
    write("out/.pushed", format("%020d %020d\n", (soon.to_i + 86_400) * 1000, 0))
    store = start_store
    start_agent("--push", store.url).stop.check
    agent = start_agent("--push", store.url)
    agent.wait_until("that file's time had come") { Time.now > soon }
    wait_for_intervals(agent, 1)
    agent.stop.check

    refute pushed?(store, "Object#early")
    assert_equal report(*(intervals - [future])).samples, store.samples
  end

  def test_a_lower_limit_says_what_it_deletes_unpushed
    plant(Time.now - 120, "earlier")
    write(name_at(Time.now - 60), "x" * 100_000)
    store = start_store
    store.answer = proc { 503 }
    agent = start_agent("--keep", "50K", "--push", store.url)
    assert_match(/deleted before they could be pushed/, agent.stop.check.stderr)
  end

  def test_so_does_a_deletion_in_the_middle_of_a_push
    plant(Time.now - 120, "first")
    second = plant(Time.now - 60, "second")
    store = start_store
    store.answer = proc { FileUtils.rm_f(second) && nil }
    assert_match(/deleted before they could be pushed/, start_agent("--push", store.url).stop.check.stderr)
  end

  def test_a_signal_to_the_whole_group_spares_the_last_push
    store = start_store
    agent = start_agent("--push", store.url)
    wait_for_intervals(agent, 1)
    Process.kill("USR1", -agent.pid)
    agent.check
    assert_equal report("out").samples, store.samples
  end
end
