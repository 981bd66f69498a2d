# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# Finding Ruby wherever it is, and following it.
class AttachTest < E2ETest
  include Scripts

  def record_busy(*arguments)
    recorder = start_recording("-r", 999, *arguments)
    wait_for_frame(recorder, "Object#spin")
    recorder.stop.check
    report
  end

  each_ruby("a running process is found by content", Rubies.packaged + Rubies.from_source) do |ruby|
    target = start_script(ruby, "$0 = 'app: worker'\n#{BUSY}")
    profile = record_busy("-p", target.pid)
    assert_busy profile
    assert_equal([[target.pid, "app: worker", ruby.version]], profile.processes.map { |p| [p.pid, p.title, p.ruby] })
    assert_equal [[target.pid, "main"]], profile.stacks.map { |stack| [stack.tid, stack.thread] }.uniq
  end

  each_ruby("a stripped static binary by another name", Rubies.named(%w[source-static source-static-nopie])) do |ruby|
    execute("strip", "-o", tmp("app"), ruby.path).check
    target = start_ready(tmp("app"), running(ruby, BUSY).drop(1))
    assert_busy record_busy("-p", target.pid)
  end

  def test_a_binary_that_exists_only_in_the_targets_mount_namespace
    need_root
    FileUtils.mkdir(tmp("inside"))
    setup = "mount -t tmpfs none inside && cp /usr/bin/ruby #{system_library} inside && " \
            "LD_LIBRARY_PATH=$PWD/inside exec inside/ruby \"$@\""
    target = start_ready("unshare", "--mount", "sh", "-c", setup, "sh", running(Rubies["system"], BUSY).drop(1))
    assert_empty Dir.children(tmp("inside"))
    assert_busy record_busy("-p", target.pid)
  end

  def test_a_ruby_upgraded_on_disk
    library, env = copy_library("lib")
    target = start_script(Rubies["system"], BUSY, env:)
    File.rename(write("newer", "not even ELF"), library)
    assert_includes File.read("/proc/#{target.pid}/maps"), "#{library} (deleted)"
    assert_busy record_busy("-p", target.pid)
  end

  def with_version(version)
    library, env = copy_library(version)
    File.binwrite(library, File.binread(library).gsub("#{Rubies['system'].version}\0", "#{version}\0"))
    start_script(Rubies["system"], BUSY, env:)
  end

  def test_a_patch_release_newer_than_rbpf
    newer = Rubies["system"].version.sub(/\d+\z/, "9")
    profile = record_busy("-p", with_version(newer).pid)
    assert_busy profile
    assert_equal [newer], profile.processes.map(&:ruby)
  end

  def test_an_unknown_minor_release_is_refused
    need_root
    { "4.2.0" => /knows Ruby 2\.6 to 4\.1, not 4\.2/, "5.1.0" => /not 5\.1/,
      "4.1.0" => /no built-in layout for Ruby 4\.1, and found no DWARF of it.*debug symbols/m }.each do |version, message|
      child = rbpf("record", "-p", with_version(version).pid)
      assert_equal 1, child.status
      assert_match message, child.stderr
    end
  end

  def test_a_target_in_a_deeper_pid_namespace_has_the_pid_that_the_user_sees
    need_root
    outer = start("unshare", "--pid", "--fork", "--mount-proc", running(Rubies.default, BUSY))
    outer.wait_for(/^ready 1$/)
    pid = Integer(File.read("/proc/#{outer.pid}/task/#{outer.pid}/children"))
    profile = record_busy("-p", pid)
    assert_busy profile
    assert_equal [[pid, pid]], profile.stacks.map { |stack| [stack.process.pid, stack.tid] }.uniq
  end

  def test_rbpf_in_a_pid_namespace_uses_that_namespaces_pids
    need_root
    ruby = running(Rubies.default, "puts $$\nProcess.wait(fork { puts $$; spin(0.1) })\nspin(0.1)")
    child = execute("unshare", "--pid", "--fork", "--mount-proc", Paths::RBPF, "record", "--", ruby).check
    assert_equal child.stdout.split.map { |pid| [Integer(pid)] * 2 },
                 report.where("Object#spin").map { |stack| [stack.process.pid, stack.tid] }.uniq.sort
  end

  def test_shims_and_a_ruby_that_execs_another_are_followed
    second = running(Rubies.default, "def second; spin(0.1); end\nsecond", name: "second.rb")
    first = running(Rubies["system"], "def first; spin(0.1); end\nfirst\nexec(*#{second})", name: "first.rb")
    profile, child = record("--", "sh", write("shim", "exec env \"$@\"\n"), first)
    before, after = %w[Object#first Object#second].map { |name| profile.where(name).first.process }
    assert_equal [Rubies["system"].version, Rubies.default.version], [before.ruby, after.ruby]
    assert_equal before.pid, after.pid
    refute_same before, after
    assert_includes child.stderr, File.realpath(Rubies.default.path)
  end

  def test_bundle_exec_is_followed
    write("Gemfile", "")
    profile, = record("--", need_tool("bundle"), "exec", running(Rubies["system"], "spin(0.1)"))
    assert_operator profile.samples("Object#spin"), :>, 0
  end

  FAMILY = <<~'RUBY'
    def early; spin(0.01); end
    def parent; spin(0.01); end
    fork { loop { early; sleep 0.02 } }
    puts "ready"
    $stdin.gets
    5.times do |index|
      Process.wait(fork { $0 = "worker #{index}"; eval("class Job#{index}; def run; spin(0.06); end; end"); Object.const_get("Job#{index}").new.run; exit! })
    end
    system(RbConfig.ruby, "--disable-gems", "-r", $LOADED_FEATURES.grep(/spin/).first, "-e", "def spawned; spin(0.1); end; spawned")
    loop { parent }
  RUBY

  def record_family(*flags)
    target = start_script(Rubies.default, "require 'rbconfig'\n#{FAMILY}")
    recorder = start_recording("-r", 999, "-p", target.pid, *flags)
    recorder.wait_until("it made its file") { File.exist?(tmp("profile.rbpf")) }
    target.stdin.puts
    wait_for_frame(recorder, "Object#parent")
    recorder.stop.check
    report
  end

  def test_children_old_and_new_are_followed_under_p
    profile = record_family
    %w[Object#early Object#spawned].each { |name| assert_operator profile.samples(name), :>, 0, name }
    5.times do |index|
      assert_equal ["worker #{index}"], profile.where("Job#{index}#run").map { |stack| stack.process.title }.uniq
    end
  end

  def test_a_short_job_has_the_title_that_it_set_after_its_first_samples
    profile, = record_script(Rubies.default, <<~'RUBY', "-r", 999, "--no-native")
      settle
      spin(0.02)
      5.times do |index|
        Process.wait(fork do
          eval("def prepare#{index} = spin(0.004); prepare#{index}")
          $0 = "worker #{index}"
          eval("def job#{index} = spin(0.06); job#{index}")
          exit!
        end)
      end
    RUBY

    5.times do |index|
      assert_equal ["worker #{index}"], profile.where("Object#job#{index}").map { |stack| stack.process.title }.uniq
    end
  end

  def test_no_children_leaves_them_out
    assert_equal 1, record_family("--no-children").processes.size
  end

  def test_a_wrapper_stands_for_the_ruby_below_it
    wrapper = start_ready("sh", "-c", '"$@"; true', "sh", running(Rubies.default, BUSY))
    assert_busy record_busy("-p", wrapper.pid)
  end

  def test_several_pids_and_versions_at_once
    targets = [Rubies["system"], Rubies.default].map { |ruby| start_script(ruby, BUSY) }
    recorder = start_recording("-r", 999, "-p", targets.map(&:pid).join(","))
    recorder.wait_until("both were sampled") do
      File.exist?(tmp("profile.rbpf")) && report.where("Object#spin").map(&:process).uniq.size == 2
    end
    assert_busy report
  end

  # The loader must get to each one while it lives, which on a busy machine it sometimes cannot.
  each_ruby("processes that live 20 ms are named", Rubies.named(%w[2.7 system 3.4 4.0.6-stripped])) do |ruby|
    job = running(ruby, "class Brief; def job; measure(:job) { spin(0.012) }; end; end; Brief.new.job")
    profile, child = record("--", "sh", "-c", 'for i in $(seq 60); do "$@"; done', "sh", job)
    assert_in_epsilon measured(child)["job"], profile.seconds("Brief#job"), 0.2, profile
  end

  def test_an_empty_program_is_no_error
    profile, child = record("-r", 1, "--", Rubies.default.command("--disable-gems", "-e", ""))
    assert_operator profile.samples, :<=, 1
    assert_match(/no samples/, child.stderr) if profile.samples.zero?
  end

  def test_ruby_that_waits_for_its_program_gives_an_empty_profile_and_a_note
    target = start(Rubies.default.command)
    target.wait_until("it read stdin") { File.read("/proc/#{target.pid}/syscall").match?(/\A(0 0x0|7|271) /) }
    profile, child = record("-p", target.pid, "-d", "200ms")
    assert_empty profile.stacks
    assert_match(/no samples/, child.stderr)
  end

  def test_libruby_loaded_by_dlopen
    host = write("host.c", <<~C)
      #include <dlfcn.h>
      #include <unistd.h>
      int main(int argc, char **argv)
      {
          usleep(1500000);
          void *ruby = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
          ((void (*)(void))dlsym(ruby, "ruby_init"))();
          void *node = ((void *(*)(int, char **))dlsym(ruby, "ruby_options"))(argc - 2, argv + 2);
          return ((int (*)(void *))dlsym(ruby, "ruby_run_node"))(node);
      }
    C
    execute("cc", "-o", "host", host, "-ldl").check
    ruby = running(Rubies["system"], "def guest; spin(0.6); end\nThread.new { guest }.join")
    profile, = record("--", tmp("host"), system_library, ruby)
    assert_equal [["block in <main>", "Object#guest"]], profile.where("Object#spin").map { |s| s.names.first(2) }.uniq
  end
end
