# frozen_string_literal: true

require_relative "../support/e2e"

# Kernels on which rbpf must not sample, each in a guest of its own, which has no securityfs.
class KernelHazardsTest < E2ETest
  parallelize_me!

  LEAST_PRIVILEGE = "setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon"

  def setup
    File.chmod(0o755, tmp)
    FileUtils.install(Paths::RBPF, tmp("rbpf"), mode: 0o755)
  end

  # Runs each command in one guest, and returns the output of each with its exit status.
  def run_each(kernel, commands, **options)
    script = commands.map { |command| "#{command} 2>&1; echo \"status $?\"" }.join("\n")
    execute_on_kernel(kernel, script, **options).check.stdout.scan(/.*?^status \d+$/m)
  end

  def test_the_usercopy_fix_is_seen_in_the_kernel_with_two_capabilities
    seen, guessed = run_each("6.1", ["sysctl -q kernel.perf_event_paranoid=2; #{LEAST_PRIVILEGE} ./rbpf doctor",
                                     "sysctl -q kernel.ftrace_enabled=0; ./rbpf doctor"])
    assert_match(/^ok +usercopy bug +this kernel has the fix$.*^status 0/m, seen)
    assert_match(/^ok +usercopy bug +this kernel has the fix, going by its version$.*^status 0/m, guessed)
  end

  # Linux 5.10 cannot run the probe of usercopy, and its ring buffer has the old lock. Under these
  # names it looks unsafe, and is not.
  def test_an_unsafe_kernel_is_refused_unless_overridden
    execute(need_tool("cc"), "-shared", "-fPIC", "-o", "uname.so", Paths.workload("native/fake_uname.c")).check
    fake = "ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=./uname.so"
    usercopy, ring, doctor, recorded = run_each("5.10", [
      "#{fake} FAKE_RELEASE=6.2.0 ./rbpf record -- touch ran",
      "#{fake} FAKE_VERSION='#1 SMP PREEMPT_RT' ./rbpf record -- touch ran",
      "#{fake} FAKE_VERSION='#1 SMP PREEMPT_RT' RBPF_ALLOW_UNSAFE_KERNEL=1 ./rbpf doctor",
      "#{fake} FAKE_RELEASE=6.2.0 RBPF_ALLOW_UNSAFE_KERNEL=1 ./rbpf record -- touch allowed"
    ])
    assert_match(/could freeze this host.*could not be tested.*d319f344561d.*RBPF_ALLOW_UNSAFE_KERNEL=1\. Or use --sampler poll.*\nstatus [^0]/, usercopy)
    assert_match(/could freeze this host: Linux \S+ has a bug.*CVE-2024-50138.*RBPF_ALLOW_UNSAFE_KERNEL=1\. Or use --sampler poll.*\nstatus [^0]/, ring)
    refute_path_exists tmp("ran")
    assert_match(/^limit +PREEMPT_RT bug +sampling could freeze.*^status 0/m, doctor)
    assert_match(/^status 0/, recorded)
    assert_path_exists tmp("allowed")
  end

  def test_lockdown_is_found_without_securityfs
    doctor, record, powerless = run_each("6.12", ["./rbpf doctor", "./rbpf record -- true", "setpriv --reuid 65534 ./rbpf doctor"],
                                         boot: "lockdown=confidentiality")
    assert_match(/^FAIL +lockdown .*lockdown=integrity.*^status 1/m, doctor)
    assert_match(/locked down for confidentiality/, record)
    assert_match(/^limit +lockdown +unknown/, powerless)
  end
end
