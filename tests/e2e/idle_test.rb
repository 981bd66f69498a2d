# frozen_string_literal: true

require_relative "../support/frameworks"
require_relative "../support/profile_file"
require_relative "../support/rails_server"

# Which waits are idle, and what each command and format does with them.
class IdleTest < FrameworksCase
  BLOCKED = %w[io sleep lock].freeze
  BLOCK = { name: "block in <main>", file: "/srv/shop/pool.rb", line: 1, first_line: 1 }.freeze
  POP = { name: "Thread::Queue#pop", kind: "cfunc" }.freeze

  each_ruby "waiting for work is told from waiting at work", Rubies.named("2.7", "3.1", "3.4", "4.0.6") do |ruby|
    waits = waits_of(start_workload(ruby, "idle.rb"), "Thread#join")
    verdicts = waits.select { _1.thread&.match?(/\A(idle-|busy-|main|Timeout)/) }.map { [_1.thread, _1["idle"] || false] }.uniq

    assert_equal 23, verdicts.map(&:first).grep(/-/).size
    assert_equal(verdicts.map { |name, _| [name, !name.start_with?("busy")] }, verdicts)
  end

  def test_a_script_is_not_idle_for_the_threads_of_its_libraries
    ["TCPServer.new('127.0.0.1', 0).accept", "Timeout.timeout(9) {}; loop { sleep 3600 }"].each do |wait|
      target = start_script(Rubies.default, "require 'socket'; require 'timeout'; puts 'ready'; $stdout.flush; #{wait}")
      main = waits_of(target, /accept|sleep/).select { _1.thread == "main" }

      assert_equal [nil], main.map { _1["idle"] }.uniq
    end
  end

  def test_a_puma_cluster_is_idle_but_for_its_request
    write("config.ru", "run ->(_) { puts 'ready'; sleep 3600 }")
    puma = start_bundled(RailsServer.ruby, "puma", "-b", "unix://#{tmp('puma')}", "-w", 1, "-t", "2:2")
    puma.wait_for(/Worker 0 .* booted/)
    UNIXSocket.open(tmp("puma")) do |client|
      client.write("GET / HTTP/1.0\r\n\r\n")
      puma.wait_for(/^ready/)

      assert_only_busy(/config\.ru/, waits_of(puma, /handle_request/, "Puma::Cluster#run", "Puma::Reactor#select_loop"))
    end
  end

  def test_sidekiq_is_idle_but_for_its_job
    write("jobs.rb", <<~RUBY)
      class Nap
        include Sidekiq::Job
        def perform = (puts "ready"; sleep 3600)
      end
      Nap.perform_async
    RUBY
    sidekiq = start_bundled(Rubies["4.0.6"], "sidekiq", "-r", "./jobs.rb", "-c", 2, env: { "REDIS_URL" => "unix://#{start_redis}" })
    sidekiq.wait_for(/^ready/)

    assert_only_busy(/jobs\.rb/, waits_of(sidekiq, "Nap#perform", /retrieve_work/, /initial_wait/, /start_heartbeat/))
  end

  def test_people_are_told_how_much_is_left_out_and_scripts_get_it_all
    pool.sample([BLOCK, own("Job#run")], count: 25, tid: 102).save(tmp("profile.rbpf"))

    [%w[report], %w[report --tree], %w[annotate], %w[report --format svg]].each do |command|
      assert_includes rbpf!(*command).stdout, "250 ms of wall time in 25 samples; 750 ms idle not shown (--idle)"
      assert_includes rbpf!(*command, "--idle").stdout, "1.00 s of wall time in 100 samples, 750 ms of it idle"
    end
    refute_match(/Queue#pop/, rbpf!("report").stdout)
    assert_match(/75.0% .*Queue#pop/, rbpf!("report", "--idle").stdout)
    assert_equal({ true => 75, nil => 25 }, report.stacks.to_h { [_1["idle"], _1.samples] })
    assert_includes rbpf!("report", "--format", "collapsed").stdout, "Thread::Queue#pop 75"
    assert_equal 1, rbpf("diff", "profile.rbpf", "profile.rbpf", "--format", "json").stdout.scan(/"base": ?1000000000\b/).uniq.size
  end

  def test_a_report_in_which_all_is_idle_says_how_to_see_it
    pool.save(tmp("profile.rbpf"))

    %w[report annotate].each do |command|
      child = rbpf!(command)
      assert_match(/\AAll 750 ms were idle.*--idle/, child.stdout)
      assert_empty child.stderr
    end
    assert_match(/no sampled method.*--idle/, rbpf("annotate", "--method", "block").stderr)
  end

  def test_a_thread_with_an_endpoint_job_or_test_is_never_idle
    file = %i[endpoint job test require].reduce(ProfileFile.new(mode: "wall")) do |so_far, key|
      so_far.sample([BLOCK, POP], state: "lock", tid: 101, work: { key => "x" })
    end
    file.save(tmp("profile.rbpf"))

    assert_equal([%w[require]], report.where { _1["idle"] }.map { _1.context.keys })
  end

  def test_a_reactor_is_idle_only_in_a_process_that_serves
    reactor = [own("<main>"), { name: "Async::Scheduler#run_once!", file: "/gems/async-2.0/lib/a.rb" }, core("IO::Event::Selector::EPoll#select")]
    ProfileFile.new(mode: "wall").sample(reactor, state: "io").sample(reactor, state: "io", pid: 200)
               .sample([BLOCK], pid: 200, work: { endpoint: "GET /" }).save(tmp("profile.rbpf"))

    assert_equal({ 100 => nil, 200 => true }, report("--where", "state=io").stacks.to_h { [_1.tid, _1["idle"]] })
  end

  def test_a_thread_that_was_woken_for_work_is_not_idle_but_a_reaper_is
    nap = [own("block in <main>", 7), core("Kernel#loop"), own("block (2 levels) in <main>", 7), core("Kernel#sleep")]
    pool.sample([BLOCK, POP], state: "gvl_wait", tid: 101).sample(nap, state: "gvl_wait", tid: 102).save(tmp("profile.rbpf"))

    assert_equal({ 101 => nil, 102 => true }, report("--where", "state=gvl_wait").stacks.to_h { [_1.tid, _1["idle"]] })
  end

  def test_no_filter_changes_what_is_idle_and_no_time_is_lost
    random = Random.new(13)
    steps = [core("Kernel#loop"), core("Thread::Mutex#synchronize"), own("Worker#run"), own("Worker#next_job"), own("block in Worker#run")]
    leaves = [POP, core("Kernel#sleep"), core("Thread#join"), core("TCPServer#accept"), core("IO#read")]
    file = ProfileFile.new(mode: "wall")
    300.times do
      pid = 100 * random.rand(1..3)
      tid = pid + random.rand(pid / 100)
      stack = [tid == pid ? own("<main>") : own("block in <main>", random.rand(1..40)), *steps.sample(random.rand(3), random:), leaves.sample(random:)]
      file.sample(stack, pid:, tid:, state: [*BLOCKED, "running"].sample(random:))
    end
    file.save(tmp("profile.rbpf"))
    whole = report.stacks
    idle = whole.select { _1["idle"] }

    assert_includes 10..200, idle.size
    assert(idle.none? { _1.process.pid == 100 || _1.state == "running" })
    assert_match(/\A\S+ s of wall time in #{300 - idle.sum(&:samples)} samples/, rbpf!("report").stdout)
    marks = ->(stacks) { stacks.map { [_1.inspect, _1.state, _1["idle"].to_s] }.sort }
    whole.group_by(&:tid).each { |tid, stacks| assert_equal marks[stacks], marks[report("--where", "thread=#{tid}").stacks] }
  end

  private

  def own(name, line = 1) = BLOCK.merge(name:, line:, first_line: line)
  def core(name) = POP.merge(name:)

  def pool = ProfileFile.new(mode: "wall").sample([BLOCK, POP], count: 75, state: "lock", tid: 101)

  def start_bundled(ruby, program, *arguments, env: {})
    start(need_ruby(ruby).command("-rbundler/setup", "-e", "$stdout.sync = true", *executable(program), *arguments),
          env: bundle_env(ruby).merge(env))
  end

  # The stacks of blocked threads, once each of `frames` has been recorded. Context would settle what shapes should.
  def waits_of(target, *frames)
    recorder = start_recording("-p", target.pid, "-m", "wall", "--no-native", "--no-context")
    frames.each { wait_for_frame(recorder, _1) }
    recorder.stop("INT").check
    report.where { BLOCKED.include?(_1.state) && _1.samples.positive? }.tap { File.delete(tmp("profile.rbpf")) }
  end

  # A server's own threads also work now and then, as when they report to Redis.
  def assert_only_busy(file, waits)
    ours, theirs = waits.partition { |stack| stack.frames.any? { _1.file&.match?(file) } }
    resting = theirs.group_by(&:tid).values.map { |stacks| stacks.max_by(&:samples) }

    assert_equal [nil], ours.map { _1["idle"] }.uniq
    assert_operator resting.size, :>=, 4
    assert_empty(resting.reject { _1["idle"] })
  end
end
