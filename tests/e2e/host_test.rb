# frozen_string_literal: true

require_relative "../support/host"

# record -a and --cgroup, and ps.
class HostTest < HostCase
  DOCKER = "d0" * 32
  CONTAINERD = "c1" * 32
  POD = "0a1b2c3d-1111-2222-3333-444455556666"

  # Works as each line of input says, in the method that it names, and then says "done NAME".
  ON_DEMAND = <<~'RUBY'
    puts "ready #{$$}"
    while (name = $stdin.gets&.chomp)
      Object.class_eval("def #{name} = spin(0.25)")
      send(name)
      puts "done #{name}"
    end
  RUBY

  def ask(child, name)
    child.stdin.puts(name)
    child.wait_for(/^done #{name}$/)
  end

  def finish(recorder) = recorder.stop.check && report
  def ps(*flags) = rbpf!("ps", *flags).stdout
  def listed = JSON.parse(ps("--json"))["processes"].to_h { |process| [process["pid"], process] }

  def start_containers
    docker = cgroup(1, "docker/#{DOCKER}")
    pod = cgroup(2, "kubepods.slice/kubepods-pod#{POD.tr('-', '_')}.slice/cri-containerd-#{CONTAINERD}.scope")
    [start(in_cgroup(docker, in_debian(11, BUSY))), start(in_cgroup(pod, in_debian(13, BUSY)))]
      .each { |child| child.wait_for(/^ready 1$/) }
  end

  # A Ruby that claims a version which rbpf does not know.
  def unknown_ruby
    ruby = need_ruby(Rubies["source-static"])
    File.chmod(0o755, write("future", File.binread(ruby.path).gsub("#{ruby.version}\0", "9.9.9\0")))
    [tmp("future"), "--disable-gems", "-e", "$stdout.syswrite(%(ready\\n)); fork { sleep }; sleep"]
  end

  CROWD = <<~C
    #include <signal.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(void)
    {
        setpgid(0, 0);
        for (int i = 0; i < 16400; i++)
            if (!fork())
                pause();
        puts("crowded");
        fflush(stdout);
        getchar();
        kill(0, SIGKILL);
    }
  C

  def test_a_ruby_that_finds_the_process_map_full_is_taken_up_when_there_is_room
    execute("cc", "-static", "-o", "crowd", write("crowd.c", CROWD)).check
    parent = start_script(Rubies.default, "puts 'ready'; $stdin.gets; system('./crowd')")
    recorder = start_watching("record", "-a", "--no-native")
    parent.stdin.puts
    parent.wait_for(/^crowded/)
    start_script(Rubies.default, BUSY)
    recorder.wait_for(/must wait: rbpf follows at most 16384 processes/, stream: :stderr)
    parent.stdin.puts
    wait_for_frame(recorder, "Object#spin")
    profile = finish(recorder)
    assert_busy profile
    assert_equal profile.counters.taken, profile.samples + profile.counters.lost
    assert_equal 1, recorder.stderr.scan("rbpf: some processes must wait").size
  end

  def test_many_versions_at_once_some_in_containers
    early, *late = Rubies.named(%w[2.6 3.4-stripped 4.0.6 source-musl])
    children = { early => start_script(early, BUSY) }
    recorder = start_watching("record", "-a")
    late.each { |ruby| children[ruby] = start_script(ruby, BUSY) }
    start_containers
    recorder.wait_until("all six had samples") do
      report.where("Object#spin").uniq { |stack| stack.process.pid }.size == 6
    end
    profile = finish(recorder)

    children.each do |ruby, child|
      assert_busy part_of(profile) { |process| process.pid == child.pid && process.ruby == ruby.version }
    end
    assert_busy part_of(profile) { |process| process.container == DOCKER && process.ruby.start_with?("2.7.") }
    assert_busy part_of(profile) { |process| process.container == CONTAINERD && process.ruby.start_with?("3.3.") }
    assert_equal([POD], profile.processes.filter_map { |process| process["pod"] })
    assert_equal [DOCKER], report("--where", "container=#{DOCKER}").stacks.map { |stack| stack.process.container }.uniq
  end

  # On a busy machine jobs run in slices of under a millisecond, which a lower rate measures too coarsely.
  def test_forked_jobs_are_charged_what_they_measured
    recorder = start_watching("record", "-a", "-r", 3999)
    jobs = execute(workload(Rubies.default, "jobs.rb", 400)).check
    profile = part_of(finish(recorder)) { |process| process.title.include?("jobs.rb") }

    assert_equal 2, measured(jobs).size
    measured(jobs).each { |name, seconds| assert_in_epsilon seconds, profile.seconds(name), 0.03 }
    assert_operator profile.share("[unknown]"), :<, 0.01
  end

  def test_a_ruby_that_daemonizes_at_once
    recorder = start_watching("record", "-a", "-r", 999)
    recorder.signal("STOP")
    parent = start(running(Rubies.default, "Process.daemon(true, true)\n#{BUSY}")).check
    recorder.wait_until("the daemon was ready") { parent.stdout.start_with?("ready") }
    recorder.signal("CONT")
    wait_for_frame(recorder, "Object#spin")

    assert_busy finish(recorder)
  end

  def test_a_program_that_loads_libruby_late
    execute(need_tool("gcc"), "-o", "app", Paths.workload("native/embedder.c")).check
    library = Dir.glob("#{File.dirname(need_ruby(Rubies['3.4']).path)}/../lib/libruby.so").first
    app = start(tmp("app"), library, "--disable-gems", "-r", Paths.workload("spin.rb"), script(BUSY))
    app.wait_for(/^waiting/)
    recorder = start_watching("record", "-a")
    refute_includes listed, app.pid
    app.stdin.puts
    wait_for_frame(recorder, "Object#spin")

    assert_busy(part_of(finish(recorder)) { |process| process.pid == app.pid })
  end

  # Each copy of libruby gets a table of its own, and these take twice the room of one recording.
  def test_a_host_has_room_for_more_unwind_tables
    recorder = start_watching("record", "-a", "-r", 999)
    targets = Array.new(16) { |index| start_script(Rubies["system"], ON_DEMAND, env: copy_library("own-#{index}").last) }
    %w[warm late].each { |name| targets.each { |target| ask(target, name) } }
    finish(recorder)

    refute_match(/the unwind tables are full/, recorder.stderr)
    whole = report(frames: "all").where("Object#late") { |stack| stack.include?("ruby_run_node") && !stack.include?(GAP) }
    assert_equal targets.map(&:pid).sort, whole.map { |stack| stack.process.pid }.uniq.sort
  end

  def test_a_reused_pid_inherits_nothing
    first, second = Rubies.named("system", "3.4").each { |ruby| need_ruby(ruby) }
    # No thread may be started meanwhile and take the pid: `cat` waits for ours.
    recorder = start_watching("record", "-a", "-r", 999, "--no-native")
    [running(first, "def first = spin(0.3)\nfirst", name: "first.rb"),
     ["sh", "-c", "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done"],
     running(second, "def second = spin(0.3)\nsecond", name: "second.rb")].each do |command|
      execute("sh", "-c", 'cat; echo 4999 >/proc/sys/kernel/ns_last_pid; "$@" & [ $! = 5000 ] && wait $!', "sh", command).check
    end
    profile = part_of(finish(recorder)) { |process| process.pid == 5000 }

    assert_equal([first.version, second.version], profile.stacks.map { |stack| stack.process.ruby }.uniq.sort)
    assert_equal([first.version], profile.where("Object#first").map { |stack| stack.process.ruby }.uniq)
    assert_equal([second.version], profile.where("Object#second").map { |stack| stack.process.ruby }.uniq)
  end

  def test_only_the_memory_of_rubies_is_opened
    other = start("sh", "-c", "while :; do sleep 0.01; done")
    # The leak check of a sanitized build would call ptrace.
    tracer = start(need_tool("strace"), "-f", "-o", "calls", "-e", "trace=openat,process_vm_readv,ptrace",
                   Paths::RBPF, "record", "-a", env: { "LSAN_OPTIONS" => "detect_leaks=0" })
    tracer.wait_until("it began") { File.exist?(tmp("profile.rbpf")) }
    # A fork of a Ruby is a Ruby until it execs, so the busy shell is the fork of another shell.
    ruby = start_script(Rubies.default, <<~RUBY)
      puts "ready"
      spin(0.01) until IO.select([$stdin], nil, nil, 0)
      exec("sh", "-c", "sh -c 'while :; do :; done' & echo busy $!; wait")
    RUBY
    tracer.wait_until("it opened that Ruby") { File.read(tmp("calls")).include?("/proc/#{ruby.pid}/mem") }
    ruby.stdin.puts
    busy = Integer(ruby.wait_for(/^busy (\d+)\n/)[1])
    tracer.wait_until("the shell had worked") { Child.cpu_seconds(busy) > 2 }
    Process.kill("INT", Integer(File.read("/proc/#{tracer.pid}/task/#{tracer.pid}/children")))
    tracer.check
    calls = File.read(tmp("calls"))

    assert_includes calls, "/proc/#{other.pid}/maps"
    assert_equal [1, ruby.pid], calls.scan(%r{/proc/(\d+)/mem"}).flatten.map(&:to_i).uniq.sort
    refute_match(/process_vm_readv|ptrace/, calls)
  end

  def test_a_program_that_replaces_a_ruby_just_as_it_is_opened_is_not_read
    ruby = start_script(Rubies.default, 'puts "ready"; $stdin.gets; exec "cat"')
    tracers = [["ps"], ["snapshot", "-p", ruby.pid], ["record", "-d", 1, "-p", ruby.pid]].to_h do |command|
      log = write("#{command.first}.calls", "")
      tracer = start(need_tool("strace"), "-o", log, "-P", "/proc/#{ruby.pid}/mem", "-e", "inject=openat:delay_enter=2s",
                     Paths::RBPF, *command, env: { "LSAN_OPTIONS" => "detect_leaks=0" })
      tracer.wait_until("it was about to open that Ruby") { File.read(log).include?("openat") }
      tracer.signal("STOP")
      [log, tracer]
    end
    ruby.stdin.puts
    ruby.wait_until("it had become cat") { File.read("/proc/#{ruby.pid}/comm") == "cat\n" }

    tracers.each_value { |tracer| tracer.signal("CONT") }
    tracers.each do |log, tracer|
      tracer.wait
      assert_equal %w[openat close], File.read(log).scan(/^(\w+)\(/).flatten.uniq, tracer
    end
  end

  def test_a_ruby_that_cannot_be_profiled_is_reported_once
    recorder = start_watching("record", "-a")
    refused = start_ready(unknown_ruby)
    start_script(Rubies.default, BUSY)
    wait_for_frame(recorder, "Object#spin")

    assert_busy finish(recorder)
    assert_equal 1, recorder.stderr.scan(/^rbpf: cannot profile process #{refused.pid}, Ruby 9\.9\.9/).size, recorder
    assert_match(/9\.9/, listed.fetch(refused.pid)["problem"])
    assert_match(/^ +#{refused.pid}  9\.9\.9 .*\n +cannot be profiled: /, ps)
  end

  [1, 2].each do |version|
    define_method("test_processes_move_through_a_cgroup_of_version_#{version}") do
      inside, outside = %w[app/worker application].map { |path| cgroup(version, path) }
      mover = start_script(Rubies.default, ON_DEMAND)
      move(mover.pid, outside)
      recorder = start_watching("record", "--cgroup", File.dirname(inside), "-r", 999)
      ask(mover, "before")
      move(mover.pid, inside)
      recorder.wait_for(/profiling Ruby/, stream: :stderr)
      ask(mover, "during")
      move(mover.pid, outside)
      ask(mover, "leaving")
      ask(mover, "after")
      execute(in_cgroup(inside, running(Rubies.default, "def born_inside = spin(0.3)\nborn_inside"))).check
      execute(in_cgroup(outside, running(Rubies.default, "def born_outside = spin(0.3)\nborn_outside"))).check
      profile = finish(recorder)

      seen = %w[before during after born_inside born_outside].select { |name| profile.samples("Object##{name}").positive? }
      assert_equal %w[during born_inside], seen
    end
  end

  def test_a_cgroup_as_proc_names_it
    folder = cgroup(2, "web.service")
    start_ready(in_cgroup(folder, running(Rubies.default, BUSY)))

    assert_busy record("--cgroup", folder[%r{/rbpf-test-\h{8}/web.*}], "-d", 1).first
    assert_match(/no Ruby ran in that cgroup/, record("--cgroup", cgroup(2, "empty"), "-d", "100ms").last.stderr)
  end

  def test_a_cgroup_on_the_oldest_kernel
    busy = running(Rubies["system"], BUSY).join(" ")
    execute_on_kernel("5.10", <<~SH).check
      mkdir /tmp/groups && mount -t cgroup2 none /tmp/groups && mkdir /tmp/groups/app || exit
      #{Paths::RBPF} record --cgroup /tmp/groups/app --no-native --max-overhead 100 & recorder=$!
      until [ -e profile.rbpf ]; do sleep 0.2; kill -0 $recorder || exit; done
      #{busy} & echo $! >/tmp/groups/app/cgroup.procs
      until #{Paths::RBPF} report | grep -q Object#spin; do sleep 1; done
      kill $recorder $! && wait $recorder
    SH

    assert_busy report
  end

  def test_wrong_targets
    { %w[-a -p 1] => 2, %w[-a --cgroup /] => 2, %w[-a -- true] => 2, %w[-a --no-children] => 2,
      %w[--cgroup /no/such] => 1, %w[--cgroup /tmp] => 1, ["--cgroup", ""] => 1 }.each do |flags, status|
      assert_equal status, rbpf("record", *flags).status, flags
    end
    refute_path_exists tmp("profile.rbpf")
  end

  def test_ps_lists_versions_jits_and_containers
    waits = %(Process.setproctitle("worker \\e[2J"); puts "ready"; sleep)
    rubies = Rubies.named("2.7", "3.4", "source-static") + Rubies.jitted(Rubies.named("system", "3.3", "4.0.6"))
    children = rubies.to_h { |ruby| [ruby, start_script(ruby, waits)] }
    later = start_script(Rubies["3.4-stripped"], "RubyVM::YJIT.enable; #{waits}")
    start_containers
    processes = listed

    children.each do |ruby, child|
      assert_equal [ruby.version, ruby.jit&.to_s, "worker \e[2J", nil],
                   processes.fetch(child.pid).values_at("ruby", "jit", "title", "problem")
    end
    assert_equal "yjit", processes.fetch(later.pid)["jit"]
    assert_equal "DWARF", processes.fetch(children.values[2].pid)["layout"]
    assert_equal([[DOCKER, nil], [CONTAINERD, POD]].sort,
                 processes.values.select { |process| process["container"] }.map { |process| process.values_at("container", "pod") }.sort)
    assert_equal children.size + 4, processes.size
    assert_match(/^ +\d+  2\.7\.\d+ +- +#{DOCKER[0, 12]}  built-in 2\.7/, ps)
    refute_includes ps, "\e"
  end

  def test_ps_without_privileges_says_what_it_missed
    FileUtils.cp(Paths::RBPF, tmp("rbpf"))
    File.chmod(0o755, tmp)
    child = execute("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", tmp("rbpf"), "ps").check

    assert_equal 1, child.stdout.lines.size
    assert_match(/could not be looked at.*root/, child.stderr)
  end
end
