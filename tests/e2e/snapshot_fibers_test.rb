# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

class SnapshotFibersTest < E2ETest
  include Scripts

  EVERY_RUBY = Rubies.named("system", "2.6", "2.7-stripped", "3.2", "3.3-stripped", "3.4-stripped", "4.0.2", "4.0.6-stripped") +
               Rubies.named("source-musl", "source-static")
  WITH_SCHEDULERS = Rubies.named("system", "3.2", "3.3", "3.4-stripped", "4.0.2", "4.0.6-stripped")

  # Ruby 2.6 and 2.7 have no Fiber#backtrace, so each fiber notes its own lines.
  PARKED = <<~'RUBY'
    require "fiber" if RUBY_VERSION < "3.1"
    $lines = {}
    def note; $lines[Fiber.current] = caller_locations.map(&:lineno); end
    def dive(depth); depth.zero? ? (note; Fiber.yield) : dive(depth - 1); end
    class Special < Fiber; end
    kept = Array.new(40) { |i| (i.even? ? Fiber : Special).new { dive(i) }.tap(&:resume) }
    kept << Enumerator.new { |out| out << 1 }.tap(&:next)
    kept << Fiber.new { :never }
    kept << Fiber.new { :ended }.tap(&:resume)
    kept << Fiber.new { :ended_by_transfer }.tap(&:transfer)
    kept << Fiber.allocate
    Thread.new { kept << Fiber.new { Fiber.yield }.tap(&:resume) }.join
    other = Thread.new { kept << Fiber.new { dive(50) }.tap(&:resume); sleep }
    Thread.pass until other.stop?
    GC.start
    GC.compact if RUBY_VERSION >= "3.2"
    Fiber.new do
      Fiber.new do
        $lines.each { |fiber, lines| puts "lines #{(fiber.respond_to?(:backtrace) ? fiber.backtrace_locations.drop(1).map(&:lineno) : lines).join(',')}" }
        puts "ready"
        $stdin.gets
      end.resume
    end.resume
  RUBY

  each_ruby "every live fiber has Ruby's own backtrace", EVERY_RUBY do |ruby|
    child = start_script(ruby, PARKED)
    main, other = settled(child) { |threads| threads[0]["state"] == "io" }.map { _1["fibers"] }

    assert_equal({ "io" => 1, "resuming" => 2, "suspended" => 41, "created" => 1 }, main.map { _1["state"] }.tally)
    assert_equal([["sleep", true], ["suspended", false]], other.map { _1.values_at("state", "current") })
    diving = (main + other).select { |fiber| names(fiber).include?("Object#dive") }
    assert_equal child.stdout.scan(/^lines (.*)/).flatten.sort,
                 diving.map { |fiber| fiber["frames"][0..-2].map { _1["line"] }.reverse.join(",") }.sort
    assert_equal(1, main.count { |fiber| names(fiber).include?("Enumerator::Yielder#<<") })
    assert_equal [[], "script.rb:8"], main.find { _1["state"] == "created" }.values_at("frames", "block")

    chain = Enumerator.produce(main.find { names(_1).first == "<main>" }) { main[_1["resumed"]["fiber"]] }.first(3)
    assert_equal([[nil, false], ["script.rb:17", false], ["script.rb:18", true]], chain.map { _1.values_at("block", "current") })
    assert_match(/whose thread has ended .*: 1$/, snapshot(child, "--fibers").stderr)
  end

  # The lazy sweep frees enough before it gets to the litter. ObjectSpace finishes that sweep.
  GARBAGE = <<~RUBY
    def kept; Fiber.yield; end
    def dropped; Fiber.yield; end
    GC.start
    GC.disable
    fibers = Array.new(20) { Fiber.new { kept }.tap(&:resume) }
    200_000.times { Object.new }
    litter = Array.new(300) { Fiber.new { dropped }.tap(&:resume) }
    200_000.times { Object.new }
    puts "ready"
    $stdin.gets
    litter.clear
    GC.enable
    GC.start(immediate_sweep: false)
    $stdout.syswrite("state \#{GC.latest_gc_info(:state)}\\n")
    $stdin.gets
    puts "left \#{ObjectSpace.each_object(Fiber).count}"
    $stdin.gets
  RUBY

  each_ruby "garbage is left out before it is swept", Rubies.named("2.6", "2.7", "system", "3.2", "3.3", "3.4-stripped", "4.0.6") do |ruby|
    child = start_script(ruby, GARBAGE)
    assert_equal 321, threads_of(child)[0]["fibers"].size

    child.stdin.puts
    child.wait_for(/^state/)
    assert_includes child.stdout, "state sweeping"
    fibers = threads_of(child)[0]["fibers"]
    child.stdin.puts
    child.wait_for(/^left/)
    assert_equal Integer(child.stdout[/^left (\d+)/, 1]), fibers.size
    assert_operator fibers.size, :<, 30
    assert_equal(20, fibers.count { names(_1).include?("Object#kept") })
  end

  SCHEDULED = <<~RUBY.freeze
    require "#{Paths.workload('fiber_scheduler.rb')}"
    require "monitor"
    def nap = sleep(1000)
    def read_pipe(pipe) = pipe.read(1)
    def pop = Queue.new.pop
    def await = Mutex.new.then { |mutex| mutex.synchronize { ConditionVariable.new.wait(mutex) } }
    def hold(lock) = lock.synchronize { nap }
    def want(lock) = lock.synchronize { nil }
    def want_monitor(lock) = want(lock)
    def want_abandoned(lock) = want(lock)
    def first(a, b) = a.synchronize { Fiber.yield; b.lock }
    def second(a, b) = b.synchronize { a.lock }
    mutex, abandoned, a, b = Array.new(4) { Mutex.new }
    monitor, pipe = Monitor.new, IO.pipe
    Fiber.set_scheduler(ParkingScheduler.new)
    20.times { Fiber.schedule { nap } }
    Fiber.schedule { read_pipe(pipe[0]) }
    Fiber.schedule { pop }
    Fiber.schedule { await }
    Fiber.schedule { monitor.synchronize { hold(mutex) } }
    Fiber.schedule { want(mutex) }
    Fiber.schedule { want_monitor(monitor) }
    ended = Fiber.schedule { abandoned.lock }
    Fiber.schedule { want_abandoned(abandoned) }
    Fiber.schedule { first(a, b) }.tap { Fiber.schedule { second(a, b) } }.resume
    waiter = Thread.new { want(mutex) }
    Thread.pass until waiter.stop?
    puts "ready"
    $stdin.gets
  RUBY

  each_ruby "waits, holders and deadlocks under a scheduler", WITH_SCHEDULERS do |ruby|
    child = start_script(ruby, SCHEDULED)
    main, waiter = settled(child) { |threads| threads.map { _1["state"] } == %w[io lock] }
    seen = main["fibers"].drop(1).map do |fiber|
      holder = fiber["mutex_holder"]&.then { job_of(main["fibers"][_1["fiber"]]) }
      [job_of(fiber), fiber["state"], holder, *%w[deadlocked mutex_abandoned].select { fiber[_1] }].compact.join(" ")
    end

    assert_equal({ "nap sleep" => 20, "read_pipe io" => 1, "pop lock" => 1, "await lock" => 1, "hold sleep" => 1,
                   "want lock hold" => 1, "want_monitor lock hold" => 1, "want_abandoned lock mutex_abandoned" => 1,
                   "first lock second deadlocked" => 1, "second lock first deadlocked" => 1 }, seen.tally)
    assert_equal [true, false, 0], [main["has_scheduler"], waiter["has_scheduler"], waiter["mutex_holder"]]
    assert_equal "hold", job_of(main["fibers"][waiter["fibers"][0]["mutex_holder"]["fiber"]])
    refute main["deadlocked"] || waiter["deadlocked"]
  end

  def test_a_deadlock_of_threads_through_a_parked_fiber
    child = start_script(Rubies.default, <<~RUBY)
      a, b = Mutex.new, Mutex.new
      a.lock
      other = Thread.new { fiber = Fiber.new { b.synchronize { Fiber.yield } }.tap(&:resume); a.lock }
      Thread.new { sleep 1000 }
      Thread.pass until other.stop?
      puts "ready"
      b.lock
    RUBY
    settled(child) { |threads| threads.map { _1["state"] } == %w[lock lock sleep] }
    text = snapshot(child, "--fibers").stdout

    assert_match(/^Deadlock +thread 1 "main", thread 2 "script.rb:3", fiber 2.2$/, text)
    assert_match(/^Thread 1 "main", tid \d+: lock, waits for a Mutex held by fiber 2.2$/, text)
    assert_match(/^Thread 2 .*, in fiber 2.1: lock, waits for a Mutex held by thread 1 "main"$/, text)
    assert_match(/^Fiber 2.2: suspended, deadlocked, holds a Mutex that is waited for$/, text)
  end

  ASYNC = <<~RUBY
    require "async"
    def nap = sleep(1000)
    def take_both(first, second) = first.synchronize { Async::Task.current.yield; second.lock }
    a, b = Mutex.new, Mutex.new
    Async do |task|
      20.times { task.async { nap } }
      task.async { take_both(a, b) }
      task.async { take_both(b, a) }
      3.times { task.yield }
      puts "ready"
      $stdout.flush
    end
  RUBY

  def test_an_async_server_in_text
    bundle = need("the async bundle", Paths.provisioned("bundles/async"))
    command = need_ruby(Rubies["3.4-stripped"]).command("-rbundler/setup", script(ASYNC))
    child = start_ready(command, env: { "BUNDLE_GEMFILE" => "#{bundle}/Gemfile" })
    settled(child) { |threads| threads[0]["fibers"].size == 23 && threads[0]["state"] == "io" }
    text = snapshot(child, "--fibers").stdout

    assert_match(/^Fibers +23: 20 sleep, 2 lock, 1 io\nGVL +free\nDeadlock +fiber 1.2, fiber 1.3$/, text)
    assert_match(/^Fiber 1.2: lock, deadlocked, waits for a Mutex held by fiber 1.3$/, text)
    assert_match(/^20 fibers with the same stack:\nFibers 1.4 to 1.23: sleep$/, text)
    assert_equal 1, text.scan("Object#nap").size

    assert_match(/^Fibers +not shown \(--fibers\), and thread 1 "main" has a fiber scheduler$/, snapshot(child).stdout)
    plain = snapshot(child, "--json")
    refute_includes JSON.parse(plain.stdout)["threads"][0], "fibers"
    assert_match(/--fibers shows/, plain.stderr)
  end

  def test_each_thread_and_fiber_has_its_own_context
    child = start_script(Rubies["system"], <<~RUBY)
      require "rubygems"
      require "minitest"
      class CartTest < Minitest::Test
        %w[test_add test_drop].each { |name| define_method(name) { Fiber.yield } }
        %w[test_pay test_ship].each { |name| define_method(name) { sleep } }
      end
      fibers = %w[test_add test_drop].map { |name| Fiber.new { CartTest.new(name).run }.tap(&:resume) }
      threads = %w[test_pay test_ship].map { |name| Thread.new { CartTest.new(name).run } }
      Thread.pass until threads.all? { _1.backtrace.first&.include?("sleep") }
      puts "ready"
      $stdin.gets
    RUBY
    threads = settled(child) { |all| all.map { _1["state"] } == %w[io sleep sleep] }
    text = snapshot(child, "--fibers").stdout

    assert_equal([{}, { "test" => "CartTest#test_pay" }, { "test" => "CartTest#test_ship" }], threads.map { _1["context"] })
    assert_equal ["CartTest#test_add", "CartTest#test_drop"], threads[0]["fibers"].filter_map { _1["context"]["test"] }.sort
    assert_match(/^2 threads with the same stack:\nThread 2 .*\n  test: CartTest#test_pay\nThread 3 .*\n  test: CartTest#test_ship\n +Kernel#sleep/, text)
    assert_match(/^2 fibers with the same stack:(\nFiber 1.\d: suspended\n  test: CartTest#test_(add|drop)){2}\n +Fiber.yield/, text)
    refute_match(/test: /, snapshot(child, "--fibers", "--no-context").stdout)
  end

  CHURN = <<~RUBY
    def steady = Fiber.yield
    def passing(lock) = lock.synchronize { Fiber.yield }
    kept = Array.new(100) { Array.new(500) { Object.new }; Fiber.new { steady }.tap(&:resume) }
    GC.auto_compact = true
    puts "ready"
    loop do
      Array.new(50) { Fiber.new { passing(Mutex.new) }.tap(&:resume) }.each(&:resume)
      Array.new(50) { Fiber.new { passing(Mutex.new) }.tap(&:resume) }
    end
  RUBY

  each_ruby "fibers that come and go do not hide or change the others", Rubies.named("3.4", "4.0.6") do |ruby|
    child = start_script(ruby, CHURN)
    10.times do
      result = snapshot(child, "--fibers", "--json")
      fibers = JSON.parse(result.stdout)["threads"][0]["fibers"]
      steady = fibers.select { names(_1).include?("Object#steady") }
      assert_equal [["script.rb:3", "suspended"]], steady.map { _1.values_at("block", "state") }.uniq
      assert_equal 100, steady.size unless result.stderr.include?("fibers may be missing")
      assert_empty(fibers.select { _1["deadlocked"] })
    end
  end

  private

  def snapshot(child, *flags) = rbpf!("snapshot", "-p", child.pid, *flags)
  def threads_of(child) = JSON.parse(snapshot(child, "--fibers", "--json").stdout)["threads"]
  def names(fiber) = fiber["frames"].map { _1["name"] }
  def job_of(fiber) = names(fiber).grep(/\AObject#/).first.delete_prefix("Object#")

  def settled(child)
    threads = nil
    child.wait_until("its threads settled", timeout: 20) { (threads = threads_of(child)) && yield(threads) && threads }
  rescue Child::Failure => e
    flunk "#{e.message}\n#{threads.map { [_1['state'], _1['fibers'].size] }}"
  end
end
