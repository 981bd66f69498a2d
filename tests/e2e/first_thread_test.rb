# frozen_string_literal: true

require_relative "../support/host"

# When the first thread of a process exits, /proc/PID loses its memory, mappings, root and title.
class FirstThreadTest < HostCase
  def setup
    super
    execute(need_tool("gcc"), "-pthread", "-o", "app", Paths.workload("native/second_thread.c")).check
    @app = start_ready(command(BUSY))
    @app.wait_until("its first thread is a zombie") { File.read("/proc/#{@app.pid}/stat").include?(") Z ") }
  end

  def command(source)
    library = "#{File.dirname(need_ruby(Rubies['3.4']).path)}/../lib/libruby.so"
    [tmp("app"), library, "--disable-gems", "-r", Paths.workload("spin.rb"), script(source)]
  end

  def record_until_busy(*flags)
    FileUtils.rm_f(tmp("profile.rbpf"))
    recorder = start_recording(*flags)
    wait_for_frame(recorder, "Object#spin")
    recorder.stop("INT").check
    report
  end

  def test_record_by_pid_and_on_the_whole_host
    [["-p", @app.pid], %w[-a], ["-m", "wall", "-p", @app.pid]].each do |flags|
      profile = record_until_busy(*flags)
      assert_busy profile
      assert_match(/app .*script.rb/, profile.where("Object#spin").first.process.title)
      assert_operator report(frames: "all").samples("rb_ary_each"), :>, 0
    end
  end

  def test_a_move_to_a_cgroup_leaves_the_first_thread_behind
    folder = cgroup(2, "app")
    move(@app.pid, folder)
    assert_busy record_until_busy("--cgroup", folder)
  end

  def test_snapshot_ps_doctor_and_stat
    @app.wait_until("a snapshot shows it at work") { rbpf!("snapshot", "-p", @app.pid).stdout.include?("Busy#work") }
    assert_match(/^ *#{@app.pid} +3\.4.*script.rb/, rbpf!("ps").stdout)
    assert_includes rbpf!("ps", "--json").stdout, %("#{tmp('app')}")
    assert_match(/^ok +process #{@app.pid} +can be profiled/, rbpf!("doctor", "-p", @app.pid).stdout)
    summary = JSON.parse(rbpf!("stat", "--json", "-d", "300ms", "-p", @app.pid).stdout)
    assert_operator summary["peak_memory_bytes"], :>, 1 << 20
  end
end
