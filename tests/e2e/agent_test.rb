# frozen_string_literal: true

require_relative "../support/agent"

class AgentTest < AgentCase
  def test_intervals_stand_alone_and_add_up
    agent = start_agent("-r", 999)
    work = execute(running(Rubies.default, "def work = spin(3.5)\nsleep 0.3\nmeasure('work') { work }")).check
    agent.stop.check
    parts = intervals.map { |file| report(file) }
    whole = report("out")

    assert_in_epsilon measured(work)["work"], whole.seconds("Object#work"), 0.03
    assert_operator parts.count { |part| part.samples("Object#work").positive? }, :>=, 3
    assert_equal([0o700, 0o600], [tmp("out"), intervals.first].map { |path| File.stat(path).mode & 0o777 })
    parts.each { |part| assert_equal [part.samples] * 2, [part.counters.samples, part.counters.taken - part.counters.lost] }
    assert_equal 1, whole.where("Object#work").map(&:process).uniq.size

    since, till = parts.values_at(1, 3).map { |part| format("@%d", (part.json["start_unix_ns"] / 1e9).round) }
    assert_in_delta parts[1..2].sum(&:seconds), report("out", "--since", since, "--until", till).seconds, 0.3
  end

  def test_each_interval_tells_of_a_lowered_rate
    agent = start_agent("--rate", 9999, "--max-overhead", 10)
    work = execute(running(Rubies.default, <<~RUBY)).check
      def work = spin(3.5)
      def descend(depth) = depth.zero? ? measure("work") { work } : descend(depth - 1)
      sleep 0.3
      descend(5000)
    RUBY
    agent.stop.check
    busy = intervals.select { |file| report(file).seconds("Object#work") > 0.5 }

    assert_in_epsilon measured(work)["work"], report("out").seconds("Object#work"), 0.1
    assert_operator busy.size, :>=, 2
    busy.each { |file| assert_match(/ at 9999 Hz \(at times [\d.]+ Hz\).*--max-overhead/m, rbpf!("report", file).stdout) }
  end

  def test_a_wait_is_shared_between_the_intervals_that_it_spans
    sleeper = start_script(Rubies.default, "def nap = sleep\nputs 'ready'\nnap")
    agent = start_agent("-m", "wall")
    wait_for_intervals(agent, 4)
    agent.stop.check
    parts = intervals[2..-2].map { |file| report(file) }

    refute_empty parts
    parts.each do |part|
      assert_in_delta part.json["duration_ns"] / 1e9, part.seconds("Object#nap") { |stack| stack.process.pid == sleeper.pid }, 0.1
    end
  end

  def test_keep_deletes_only_the_oldest_intervals
    other_files = %w[out/notes.txt out/mine.rbpf].map { |name| write(name, "x" * 100_000) }
    old = write("out/2020-01-01T00-00-00.000Z.rbpf", "x" * 100_000)
    agent = start_agent("--keep", "12K", "--no-native")
    first = (intervals - [old]).first
    agent.wait_until("it deleted its first interval") { !File.exist?(first) }
    agent.stop.check

    refute_path_exists old
    other_files.each { |path| assert_path_exists path }
    assert_includes 1..3, intervals.size
  end

  def test_a_killed_agent_loses_nothing_written
    start_script(Rubies.default, GENTLE)
    store = start_store
    store.answer = proc { 503 }
    agent = start_agent("--push", store.url)
    wait_for_intervals(agent, 2)
    assert_match(/another agent is writing to out/, rbpf("agent", "--dir", "out").stderr)
    before = agent.wait_until("it wrote the work") { report("out").samples("Object#gentle").nonzero? }
    agent.stop("KILL")

    assert_operator report("out").samples("Object#gentle"), :>=, before
    store.answer = nil
    start_agent("--push", store.url).stop.check
    assert_all_pushed store
  end

  def test_a_full_disk_loses_nothing_written
    disk = mount("disk", "-t", "tmpfs", "-o", "size=1m", "tmpfs")
    start_script(Rubies.default, GENTLE)
    agent = start_agent(dir: "disk")
    wait_for_intervals(agent, 2, "disk")
    written = intervals("disk")[0...-1].to_h { |file| [file, File.binread(file)] }
    assert_raises(Errno::ENOSPC) { File.write("#{disk}/filler", "x" * (1 << 20)) }
    agent.wait_for(/No space left/, stream: :stderr)
    sleep 2
    File.delete("#{disk}/filler")
    agent.wait_for(/writing to disk again/, stream: :stderr)
    wait_for_intervals(agent, 2, "disk")
    agent.stop.check

    written.each { |file, bytes| assert_equal bytes, File.binread(file) }
    assert_empty rbpf!("report", "disk").stderr
    assert_operator report(intervals("disk")[-2]).samples("Object#gentle"), :>, 0
  end

  def test_the_capabilities_of_the_systemd_unit_are_enough
    unit = File.read("#{Paths::ROOT}/deploy/rbpf-agent.service")
    capabilities = unit[/^AmbientCapabilities=(.*)/, 1].downcase.gsub("cap_", "+").tr(" ", ",")
    capabilities += ",+sys_admin" if File.read("/proc/sys/kernel/perf_event_paranoid").to_i > 2
    start_ready(in_debian(13, BUSY))
    FileUtils.cp(Paths::RBPF, tmp("rbpf"))
    FileUtils.chown(65_534, 65_534, tmp)
    store = start_store
    agent = start("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs",
                  "--inh-caps", capabilities, "--ambient-caps", capabilities,
                  tmp("rbpf"), "agent", "--dir", "out", "--every", 1, "--push", store.url, env: DIRECT)
    agent.wait_until("it pushed the work") { store.parts.any? { |part| part.stacks.flatten.include?("Object#spin") } }
    agent.stop.check

    assert_busy report("out")
    refute_match(/cannot/, agent.stderr)
  end

  def test_mistakes_are_found_at_the_start
    url = start_store.url
    { %w[--every 10ms] => /from 1s to 1h/, %w[--keep 0] => /--keep/, %w[--service a] => /need --push/,
      %w[--push ftp://127.0.0.1] => /begins with http/, ["--push", url.sub("//", "//me:pw@")] => /--push-auth/,
      ["--push", url, "--store", "x"] => /pyroscope, parca or otlp/, ["--push", url, "--push-label", "a-b=c"] => /NAME=VALUE/,
      ["--push", url, "--push-tenant", "a\r\nX: y"] => /printable/ }.each do |flags, complaint|
      child = rbpf("agent", "--dir", "out", *flags)
      assert_equal 2, child.status, child
      assert_match complaint, child.stderr
    end
    { ["--dir", write("file", "")] => /Not a directory/, %w[--dir no/such] => /--dir: .*No such file/,
      ["--push", url, "--push-auth", "missing"] => /cannot read the credentials/,
      ["--push", url, "--push-auth", write("two", "a\nb\n")] => /one line/ }.each do |flags, complaint|
      child = rbpf("agent", "--dir", "out", *flags, env: DIRECT)
      assert_equal 1, child.status, child
      assert_match complaint, child.stderr
    end
  end
end
