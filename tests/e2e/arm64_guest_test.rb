# frozen_string_literal: true

require "etc"

require_relative "../support/native_test"
require_relative "../support/scripts"
require_relative "../support/verifier"

# Only for `make test-arm64`: that the guest is the machine which the other tests take it for, and what
# on x86-64 the tests of kernels and of installing check.
class Arm64GuestTest < NativeTest
  include Scripts
  include Verifier

  BUILD = File.dirname(Paths::RBPF)
  ADDRESS = (1 << 48) - 1

  def test_signed_return_addresses_are_unwound
    parked = start_workload(Rubies["system"], "native/parked.rb", chain)
    profile = record_native(parked, seconds: 0.2)
    code = mapping(parked, /r-xp .*libruby/)
    stack = mapping(parked, /\[stack\]/)
    words = File.binread("/proc/#{parked.pid}/mem", stack.size, stack.begin).unpack("Q*")

    assert_operator words.count { |word| word > ADDRESS && code.cover?(word & ADDRESS) }, :>, 10
    assert_unwound profile
    assert_chain %w[Chain.relay chain_relay Chain.spin chain_spin chain_burn], profile
  end

  def test_a_fault_weighs_a_page_of_this_kernel
    assert_equal Etc.uname[:release].end_with?("-16k") ? 16_384 : 4096, Etc.sysconf(Etc::SC_PAGESIZE)
    profile, = record_script(Rubies["system"], 'def touch = "t" * 20_000_000; KEPT = touch; sleep 0.2', "-m", "faults")

    assert_in_epsilon 20_000_000, profile.where("Object#touch").sum(&:bytes), 0.05
  end

  def test_the_verifier_has_room
    target = start_script(Rubies["system"], BUSY)
    runs = %w[cpu wall alloc faults].map { |mode| ["-m", mode, "-p", target.pid] } << ["-a"]

    assert_verifier_has_room runs.map { |flags| rbpf!("record", *flags, "-d", "300ms", env: { "RBPF_DEBUG" => "1" }).stderr }.join
  end

  def test_doctor_finds_no_fault
    target = start_script(Rubies["system"], BUSY)
    text = rbpf!("doctor", "-p", target.pid).stdout

    assert_match(/^ok +kernel +Linux #{Regexp.escape(Etc.uname[:release])}/, text)
    assert_includes text, Rubies["system"].version
  end

  def test_the_static_binary_records_and_reports
    assert_records_and_reports "#{BUILD}/rbpf-static"
  end

  # The guest's /var is the host's, and what is written to it is lost.
  def test_the_package_installs_records_and_reports
    package = "#{BUILD}/#{rbpf!('--version').stdout.split.join('_')}_arm64.deb"
    FileUtils.cp_r(ENV.fetch("GUEST_PACKAGES"), tmp("dpkg"))
    FileUtils.mkdir_p([tmp("dpkg/info"), tmp("dpkg/updates")])
    execute("dpkg", "--admindir", tmp("dpkg"), "--install", package).check

    assert_records_and_reports "/usr/bin/rbpf"
  end

  private

  def mapping(child, pattern)
    Range.new(*File.foreach("/proc/#{child.pid}/maps").grep(pattern).first[/\S+/].split("-").map(&:hex), true)
  end

  def assert_records_and_reports(program)
    execute(program, "record", "--", once_attached(running(Rubies["system"], "spin(0.2)"))).check
    assert_match(/__libc_start_main;.*;Object#spin;.*clock_gettime/, execute(program, "report", "--frames", "all", "--format", "collapsed").check.stdout)
  end
end
