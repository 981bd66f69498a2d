# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/profile_file"

# A filtered report can be passed on: it holds nothing of what the filter left out.
class FilteredExportTest < E2ETest
  FORMATS = %w[text html svg pprof collapsed speedscope firefox json rbpf].freeze
  SECOND_HALF = "@#{ProfileFile::START + 1}".freeze

  def setup
    hidden = [{ name: "Secret#run", file: "/srv/secret/secret.rb", line: 2 }, { name: "secret", kind: "native", library: "/secret.so" }]
    shown = [{ name: "Open#run", file: "/srv/open/open.rb", line: 2 }, { name: "vm_exec", kind: "native", flag: :dispatch }]
    ProfileFile.new(mode: "wall", lost: 2)
               .process(200, title: "secret title", container: "secret").process(100, title: "open title").process(400, title: "secret idler")
               .sample(hidden, count: 3, pid: 200, state: "io", thread: "secret thread", labels: { tenant: "secret", secret: "1" })
               .sample(shown, count: 5, at: 1000, thread: "open thread", labels: { tenant: "open" })
               .note("cannot profile process 300, Ruby 9.9: /secret/ruby").note("process 100 was slow").note("the timers were throttled")
               .note("frames in /secret.so may lack names").save(tmp("profile.rbpf"))
  end

  def test_no_format_has_what_any_filter_left_out
    filters = [%w[--where pid=100], %w[--where state=running], %w[--where label.tenant=open], ["--where", "thread=open thread"],
               %w[--focus Open], ["--since", SECOND_HALF]]
    filters.product(FORMATS).each do |filter, format|
      content = unpacked(format, *filter)

      assert_includes content, "Open#run", "#{format} #{filter}"
      refute_match(/secret/i, content, "#{format} #{filter}")
    end
  end

  def test_only_text_repeats_what_was_excluded
    [%w[--ignore Secret], %w[--where label.tenant!=secret]].each do |filter|
      assert_equal(["text"], FORMATS.select { unpacked(_1, *filter).match?(/secret/i) })
    end
  end

  def test_without_a_filter_everything_stays
    %w[html firefox json rbpf].product([[], %w[--frames ruby]]).each do |format, flags|
      assert_match(%r{/secret/ruby}, unpacked(format, *flags))
    end
    assert_equal [200, 100, 400], report.processes.map(&:pid)
  end

  def test_ruby_frames_leave_no_native_names
    assert_equal(["html"], FORMATS.select { unpacked(_1, "--frames", "ruby").include?("vm_exec") })
  end

  def test_notes_about_other_processes_are_counted
    assert_equal ["process 100 was slow", "the timers were throttled", "2 notes about other processes are left out; a report with no filter has them all"],
                 report("--where", "pid=100").json["notes"]
  end

  def test_the_command_goes_with_the_processes_that_it_started
    script = write("a.rb", "Process.wait(fork { sleep 0.1 })\nsleep 0.1\n")
    profile, = record("-m", "wall", "--", "sh", "-c", "#{Rubies.default.path} --disable-gems #{script}; true secret")

    assert_includes unpacked("rbpf"), "secret"
    FORMATS.each { refute_includes unpacked(_1, "--where", "pid=#{profile.processes.last.pid}"), "secret" }
  end

  def test_a_part_keeps_the_losses_and_the_hidden_frames_of_its_samples
    rbpf!("report", "--where", "pid=100", "-o", "part.rbpf")
    part = report("part.rbpf", frames: "all")

    assert_equal({ "taken" => 7, "samples" => 5, "lost" => 2, "truncated" => 0, "unresolved" => 0, "reasons" => { "ring_full" => 2 } },
                 part.json["counters"])
    assert_match(/a part, 5 of 8 samples/, part.json["notes"].first)
    assert_equal [[%w[Open#run vm_exec], "open title", "open thread", { "tenant" => "open" }]],
                 part.stacks.map { [_1.names, _1.process.title, _1.thread, _1.labels] }
  end

  def test_paths_read_as_in_the_whole_report
    assert_match(%r{Selected +62.5% of 80.0 ms, pid=100.*Open#run +open/open.rb}m, unpacked("text", "--where", "pid=100"))
  end

  private

  # The report with its compression undone. The page's packed part holds numbers only.
  def unpacked(format, *flags)
    rbpf!("report", *flags, "--format", format, "-o", "out")
    bytes = File.binread(tmp("out"))
    return Zlib.gunzip(bytes) if format == "pprof"

    format == "rbpf" ? inflate_chunks(bytes[12..]) : bytes
  end

  def inflate_chunks(bytes)
    return "".b if bytes.empty?

    size = bytes.unpack1("x4V")
    Zlib::Inflate.new(-Zlib::MAX_WBITS).inflate(bytes[20, size]) + inflate_chunks(bytes[(20 + size)..])
  end
end
