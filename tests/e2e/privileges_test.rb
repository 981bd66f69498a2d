# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# The capability sets of docs/install.md, what `rbpf doctor` says of each, and what rbpf leaves behind.
class PrivilegesTest < E2ETest
  include Scripts

  USER = 65_534
  OTHER_USER = 65_533
  SAMPLING = %w[bpf perfmon].freeze
  REACH = %w[sys_ptrace dac_read_search].freeze

  # Other users may be unable to reach the checkout and the cache.
  def setup
    need_root
    File.chown(USER, USER, tmp)
    File.chmod(0o755, tmp)
    FileUtils.install(Paths::RBPF, tmp("rbpf"), mode: 0o755)
  end

  def as(user, capabilities = [])
    list = ["-all", *capabilities.map { |name| "+#{name}" }].join(",")
    ["setpriv", "--reuid", user, "--regid", user, "--clear-groups", "--inh-caps", list, "--ambient-caps", list]
  end

  def rbpf_with(capabilities, *arguments) = execute(as(USER, capabilities), tmp("rbpf"), *arguments)
  def ruby(source) = need_ruby(Rubies["system"]).command("--disable-gems", "-e", File.read(Paths.workload("spin.rb")) + source)
  def busy(user, **options) = start_ready(as(user), ruby(BUSY), **options)
  def record_with(capabilities, target) = rbpf_with(capabilities, "record", "-r", 999, "-d", "500ms", "-p", target.pid)
  def kernel_names = report(frames: "all").frames.select { |frame| frame.kind == "kernel" }.map(&:name).uniq
  def yama? = Dir.glob("/proc/sys/kernel/yama/ptrace_scope").any? { |path| File.read(path).to_i.positive? }

  def assert_refused(pattern, child, stream: :stderr)
    assert_equal 1, child.status, child
    assert_match pattern, child.public_send(stream)
  end

  def test_two_capabilities_record_ones_own_process_with_native_frames
    target = busy(USER)
    record_with(SAMPLING + (yama? ? %w[sys_ptrace] : []), target).check
    assert_busy report
    assert_operator report(frames: "all").samples("rb_ary_each"), :>, 0
    assert_equal USER, File.stat(tmp("profile.rbpf")).uid
    SAMPLING.each { |name| assert_refused(/takes CAP_#{name.upcase}\./, record_with(SAMPLING - [name], target)) }
  end

  def test_two_more_record_the_process_of_another_user
    target = busy(OTHER_USER)
    record_with(SAMPLING + REACH, target).check
    assert_busy report
    assert_operator report(frames: "all").samples("rb_ary_each"), :>, 0
    REACH.each { |name| assert_refused(/takes CAP_#{name.upcase}/, record_with(SAMPLING + REACH - [name], target)) }
  end

  def test_a_deleted_library_takes_one_more
    library, env = copy_library(".")
    target = busy(USER, env:)
    File.delete(library)
    assert_refused(/takes CAP_CHECKPOINT_RESTORE/, record_with(SAMPLING + REACH, target))
    record_with(SAMPLING + REACH + %w[checkpoint_restore], target).check
    assert_busy report
  end

  def test_a_chroot_after_the_start_takes_no_more
    FileUtils.mkdir_p(tmp("jail/deeper"))
    library, env = copy_library("private")
    # In the second, the library is on a mount that rbpf's own namespace lacks.
    hidden = ["unshare", "--mount", "sh", "-c", 'cp "$0" copy && mount -t tmpfs none private && cp copy "$0" && exec "$@"', library]
    [[], hidden].each do |launcher|
      target = start_ready(launcher, ruby("Dir.chroot('jail/deeper'); #{BUSY}"), env:)
      record_with(SAMPLING + REACH, target).check
      assert_busy report
      assert_operator report(frames: "all").samples("rb_ary_each"), :>, 0
      target.kill
    end
  end

  def test_a_command_gets_none_of_the_capabilities_of_the_file
    execute(need_tool("setcap"), "cap_bpf,cap_perfmon=ep", tmp("rbpf")).check
    child = rbpf_with([], "record", "--", ruby("spin(0.2); puts File.read('/proc/self/status')")).check
    assert_match(/^CapPrm:\s+0+$/, child.stdout)
    assert_operator report.samples("Object#spin"), :>, 0
  end

  def test_cap_syslog_names_kernel_frames
    target = busy(USER)
    [SAMPLING + REACH, SAMPLING + REACH + %w[syslog]].each do |capabilities|
      shown = execute(as(USER, capabilities), "grep", "-qv", "^0000", "/proc/kallsyms").success?
      record_with(capabilities, target).check
      refute_empty kernel_names
      assert_equal shown, kernel_names.any?(/clock_gettime|syscall/i), kernel_names
      assert_match(/^#{shown ? 'ok' : 'limit'} +kernel frames/, rbpf_with(capabilities, "doctor").check.stdout)
    end
  end

  def test_doctor_passes_a_ruby_and_names_its_layout
    target = busy(USER)
    findings = rbpf!("doctor", "-p", target.pid).stdout
    assert_match(/^ok +kernel +Linux .* the programs load/, findings)
    assert_match(/^ok +process #{target.pid} .*Ruby #{Rubies['system'].version}.*layout/, findings)
    assert_equal ["rbpf"], Dir.children(tmp)
  end

  def test_doctor_lists_all_that_is_missing_at_once
    child = rbpf_with([], "doctor", "-p", busy(OTHER_USER).pid)
    [/^FAIL +capabilities .*CAP_BPF and CAP_PERFMON.*sudo/, /^limit +processes .*CAP_SYS_PTRACE/,
     /^FAIL +process \d+ .*CAP_SYS_PTRACE/].each { |finding| assert_refused(finding, child, stream: :stdout) }
  end

  def test_doctor_judges_each_process
    child = rbpf("doctor", "-p", [4_194_304, start("sleep", "100").pid, busy(USER).pid].join(","))
    assert_refused(/FAIL .*there is no process.*FAIL .*is not Ruby.*ok .*can be profiled/m, child, stream: :stdout)
    [%w[-p x], %w[extra], %w[-a]].each { |arguments| assert_equal 2, rbpf("doctor", *arguments).status }
  end

  def test_doctor_finds_a_kernel_without_btf_and_one_that_is_locked_down
    stage = "mount -t tmpfs none /sys/kernel && mkdir /sys/kernel/security && " \
            "echo 'none integrity [confidentiality]' > /sys/kernel/security/lockdown"
    child = execute("unshare", "--mount", "sh", "-c", "#{stage} && exec ./rbpf doctor")
    assert_refused(/FAIL +BTF .*CONFIG_DEBUG_INFO_BTF.*\nFAIL +lockdown .*lockdown=integrity/, child, stream: :stdout)
  end

  def test_output_is_private_whatever_the_umask
    rbpf!("record", "--", "true", umask: 0)
    rbpf!("record", "-o", "direct.html", "--", "true", umask: 0)
    rbpf!("report", "-o", "report.json", umask: 0)
    %w[profile.rbpf direct.html report.json].each { |name| assert_equal 0o600, File.stat(tmp(name)).mode & 0o777, name }
  end

  def test_output_follows_no_link_of_another_user
    write("private/file", "precious")
    rbpf!("record", "-o", "good.rbpf", "--", "true")
    { "profile.rbpf" => "private/file", "dangling.rbpf" => "private/new", "folder" => "private" }.each do |name, target|
      File.symlink(target, tmp(name))
      File.lchown(OTHER_USER, OTHER_USER, tmp(name))
    end
    write("private/summary.md", "precious")
    [%w[agent --dir folder -- true], %w[agent --dir folder/new/ -- true],
     %w[check --base true --head true --artifacts folder], %w[check --base true --head true --artifacts folder/new/er],
     %w[record -- true], %w[record -o dangling.rbpf -- true], %w[record -o folder/new.rbpf -- true],
     %w[report good.rbpf --format json -o folder/file]].each do |arguments|
      child = rbpf(*arguments)
      refute_predicate child, :success?
      assert_match(/is a link that user #{OTHER_USER} made/, child.stderr)
    end
    File.link(tmp("private/file"), tmp("hard.rbpf"))
    rbpf!("record", "-o", "hard.rbpf", "--", "true")
    assert_equal [%w[file summary.md], "precious"], [Dir.children(tmp("private")).sort, File.read(tmp("private/file"))]
  end

  def test_nothing_stays_in_the_kernel_after_kill_9
    target = busy(USER)
    recorder = start_recording("-p", target.pid)
    objects = recorder.descriptors("fdinfo") { |path| File.read(path) }.join.scan(/^(prog|map|link)_id:\s+(\d+)/).uniq
    assert_equal %w[link map prog], objects.map(&:first).uniq.sort
    loaded = -> { objects.select { |kind, id| execute(need_tool("bpftool"), kind, "show", "id", id).success? } }
    assert_equal objects, loaded.call
    recorder.stop("KILL")
    target.wait_until("the kernel freed rbpf's objects") { loaded.call.empty? }
  end
end
