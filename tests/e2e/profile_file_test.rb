# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/shop_profile"

# The profile file: its format, damage, limits and merging.
class ProfileFileTest < E2ETest
  HEADER = ProfileFile::MAGIC + [1].pack("V")

  # This file must stay readable by every later release. Never write it anew.
  def test_version_1_is_read
    profile = report("#{Paths::ROOT}/tests/fixtures/version-1.rbpf", frames: "all")

    assert_equal [1, "wall", 100, "web-1", 1_700_000_000_000_000_000, 600_000_000],
                 profile.json.values_at("version", "mode", "rate", "host", "start_unix_ns", "duration_ns")
    assert_equal({ "taken" => 102, "samples" => 100, "lost" => 2, "truncated" => 0, "unresolved" => 0,
                   "reasons" => { "ring_full" => 2 } }, profile.json["counters"])
    assert_equal({ "pid" => 200, "title" => "puma: worker 1", "ruby" => "3.4.1", "cgroup" => "/app",
                   "container" => "c0ffee" * 4 }, profile.json["processes"].last)
    assert_includes profile.json["frames"], { "name" => "deflate", "kind" => "native", "file" => nil, "line" => nil,
                                              "library" => "/lib/libz.so.1", "build_id" => "1f95" }
    assert_includes profile.json["frames"], { "name" => "Shop#total", "kind" => "ruby", "file" => "/srv/shop/lib/shop.rb",
                                              "line" => 11, "jit" => true }
    stack, = profile.where("ksys_read")

    assert_equal %w[vm_exec_core <main> Shop#serve Shop#load IO#read read ksys_read], stack.names
    assert_equal [200, 201, "web-2", "io", { "endpoint" => "search" }, 10, 100_000_000],
                 [stack.process.pid, stack.tid, stack.thread, stack.state, stack.labels, stack.samples, stack.weight_ns]
    assert_equal 1, profile.frames.count { |frame| frame.name == "<main>" }, "tables are merged across a restart"
  end

  def test_rewriting_a_file_changes_nothing
    ShopProfile.build.save(tmp("profile.rbpf"))
    rbpf!("report", "-o", "copy.rbpf")

    assert_equal report(frames: "all").json, report("copy.rbpf", frames: "all").json
  end

  def test_a_cut_off_file_gives_its_whole_chunks
    write("profile.rbpf", ShopProfile.build.flush.bytes[..-5])

    assert_equal 60, report.samples
    assert_match(/profile.rbpf is cut off at byte \d+/, rbpf!("report").stderr)
  end

  def test_damage_is_a_warning_after_the_first_chunk_and_an_error_within_it
    bytes = ShopProfile.build.flush.bytes
    flipped = ->(at) { write("profile.rbpf", bytes.dup.tap { |copy| copy.setbyte(at, copy.getbyte(at) ^ 1) }) }

    flipped[-5]

    assert_equal 60, report.samples
    assert_match(/is damaged/, rbpf!("report").stderr)
    flipped[40]

    assert_refused(/cannot read profile.rbpf: it is damaged/)
  end

  def test_unknown_chunks_and_sections_are_skipped
    file = ProfileFile.new.sample(%w[a]).flush
    file.bytes << ProfileFile.chunk("anything", kind: "NEWS") << ProfileFile.chunk(ProfileFile.section(99, "anything"))
    file.sample(%w[b]).save(tmp("profile.rbpf"))

    assert_equal [%w[a], %w[b]], report.stacks.map(&:names)
  end

  def test_files_that_are_no_profiles_are_refused
    { "" => /is empty/, "\x7fELF\2\1\1\0\0" => /unknown format/, "hello\nworld\n" => /unknown format/,
      ProfileFile::MAGIC + [2].pack("V") => /version 2.*newer rbpf/, "\x1f\x8bnonsense" => /gzip data/,
      HEADER + ProfileFile.chunk(ProfileFile.section(:stacks, ProfileFile.pack(7, 1, 1))) => /malformed/ }.each do |bytes, message|
      write("profile.rbpf", bytes)

      assert_refused message
    end
  end

  def test_values_from_a_later_release_ask_for_one
    { "mode 5" => [:status, 5, *[0] * 10], "state 11" => [:samples, 0, 0, 1, 11, 0, 0], "frame kind 5" => [:frames, 5, *[0] * 8],
      "unit 3" => [:metrics, "heat", 3, 0], "metric kind 2" => [:metrics, "heat", 0, 2], "metric 1" => [:metric_samples, 1, *[0] * 6],
      "timing 3" => [:timing, 3], "reason for GC 6" => [:gc_runs, 0, 0, 6, *[0] * 5] }.each do |what, (kind, *fields)|
      write("profile.rbpf", HEADER + ProfileFile.chunk(ProfileFile.section(kind, ProfileFile.pack(*fields))))

      assert_refused(/needs a newer rbpf: this one does not know #{what}$/)
    end
  end

  def test_decompression_bombs_are_refused
    samples = ProfileFile.section(:samples, "\0" * 6_000_000)
    write("profile.rbpf", HEADER + ProfileFile.chunk(samples, strategy: Zlib::DEFAULT_STRATEGY))

    assert_refused(/expands past the limit/)
    ["\n", "\x32\0"].each do |filler|
      write("profile.rbpf", Zlib.gzip(filler * (1 << 22), level: 9) * 300)

      assert_refused(/expands more than 400 times/)
    end
  end

  def test_merged_files_share_processes_and_one_clock
    ProfileFile.new(start: ProfileFile::START + 60).sample(%w[a], count: 3).save(tmp("late.rbpf"))
    ProfileFile.new.sample(%w[a], count: 2).sample(%w[b], pid: 7).save(tmp("early.rbpf"))
    ProfileFile.new.process(100, identity: 5).sample(%w[a]).save(tmp("reused_pid.rbpf"))
    profile = report("late.rbpf", "early.rbpf", "reused_pid.rbpf")

    assert_equal [100, 7, 100], profile.processes.map(&:pid)
    assert_equal [5, 1, 1], profile.stacks.map(&:samples)
    assert_equal [7, ProfileFile::START * (10**9)], [profile.counters.samples, profile.json["start_unix_ns"]]
    assert_equal 3, report("late.rbpf", "early.rbpf", "--since", "@#{ProfileFile::START + 30}").samples
  end

  def test_modes_do_not_merge
    files = %w[cpu wall].map { |mode| ProfileFile.new(mode:).sample(%w[a]).save(tmp("#{mode}.rbpf")) }

    assert_refused(/wall time, and the files before it cpu time/, *files)
  end

  # ProfileFile::START is 23:13:20 in this zone.
  def test_a_folder_is_merged_within_since_and_until
    FileUtils.mkdir(tmp("day"))
    4.times { |i| ProfileFile.new(start: ProfileFile::START + 40 + (60 * i)).sample(["minute#{i}"], count: 6000).save(tmp("day/#{i}.rbpf")) }
    write("day/notes.txt", "not a profile")
    write("day/unfinished.rbpf", "")
    child = rbpf!("report", "day", "--since", "2023-11-14 23:15:30", "--until", "23:17", "--format", "collapsed", env: { "TZ" => "CET-1" })

    assert_equal "minute1 3000\nminute2 6000\n", child.stdout
    assert_match(/unfinished.rbpf: it is empty/, child.stderr)
    assert_equal 24_000, report("day").samples
    assert_refused(/nothing was recorded in that period/, "day", "--since", "5m")
  end

  private

  def assert_refused(message, *arguments)
    child = rbpf("report", *arguments, rlimit_as: ENV["ASAN_OPTIONS"] ? Process::RLIM_INFINITY : 256 << 20)

    assert_equal [1, ""], [child.status, child.stdout], child
    assert_match message, child.stderr
  end
end
