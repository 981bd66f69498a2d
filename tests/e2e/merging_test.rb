# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/profile_file"

# Which files of a folder are counted, and what is said of the others.
class MergingTest < E2ETest
  START = ProfileFile::START

  def setup = FileUtils.mkdir(tmp("day"))

  def test_a_folder_of_both_modes_shows_cpu_time_unless_asked
    save("a", recording(0, mode: "wall").sample(%w[waits]))
    save("b", recording(60).sample(%w[runs]))

    assert_report({ "runs" => 1 }, [%r{day/a.rbpf was left out.* --mode wall}], "day")
    assert_report({ "waits" => 1 }, [%r{day/b.rbpf was left out.* --mode cpu}], "day", "--mode", "wall")
    assert_report({ "waits" => 1 }, [/b.rbpf was left out/], "day/a.rbpf", "day/b.rbpf", "--mode", "wall")
    assert_report({ "waits" => 1 }, [], "day", "--until", "@#{START + 30}")
    assert_match(/no profile of cpu time/, rbpf("report", "day/a.rbpf", "--mode", "cpu").stderr)
  end

  def test_a_bad_file_costs_only_itself
    save("a", recording(0).sample(%w[a]))
    bad = recording(60).sample(%w[b], pid: 7).flush.bytes
    write("day/b.rbpf", bad + ProfileFile.chunk(ProfileFile.section(:stacks, ProfileFile.pack(9, 1, 1))))
    File.symlink("gone", tmp("day/c.rbpf"))
    File.mkfifo(tmp("day/d.rbpf"))
    write("day/e.rbpf.old", bad)

    assert_report({ "a" => 1 }, [/e.rbpf.old was left out/, /d.rbpf was left out/, /b.rbpf.* malformed.* left out/, /c.rbpf.* left out/], "day")
    assert_equal [[100], 1], report("day").then { [_1.processes.map(&:pid), _1.counters.samples] }
  end

  def test_exports_beside_their_source_are_left_out
    [0, 0.000_000_123r].each do |fraction|
      save("one", recording(fraction).sample(%w[a], count: 2).sample(%w[b]))
      { "all.rbpf" => [], "a-part.rbpf" => %w[--focus b], "all.pb.gz" => [], "all.collapsed" => [], "one.collapsed" => %w[--focus b],
        **(fraction.zero? ? {} : { "part.pb.gz" => %w[--focus b] }) }.each do |name, flags|
        rbpf!("report", "day/one.rbpf", "-o", "day/#{name}", *flags)

        assert_report({ "a" => 2, "b" => 1 }, [%r{day/#{name} was left out.* day/one.rbpf}], "day")
        File.delete(tmp("day/#{name}"))
      end
    end
  end

  def test_a_merged_export_stands_in_for_its_sources_only_when_named
    2.times { |i| save(i, recording(60 * i).sample(["minute#{i}"])) }
    rbpf!("report", "day", "-o", "day/all.rbpf")

    assert_report({ "minute0" => 1, "minute1" => 1 }, [/all.rbpf was left out/], "day")
    assert_report({ "minute0" => 1, "minute1" => 1 }, [/0.rbpf was left out/, /1.rbpf was left out/, /all.rbpf was left out/], "day", "day/all.rbpf")
    File.delete(tmp("day/0.rbpf"))

    assert_report({ "minute1" => 1 }, [/all.rbpf was left out.* has others too/], "day")
  end

  def test_of_two_copies_the_longer_is_counted
    file = recording(0.000_000_123r).sample(%w[a])
    save("a", file)
    save("b", file.sample(%w[b]))
    write("day/c.rbpf.gz", Zlib.gzip(file.bytes))

    assert_report({ "a" => 1, "b" => 1 }, [/a.rbpf was left out/, /c.rbpf.gz was left out/], "day")
  end

  def test_an_export_that_does_not_list_its_parts_gives_way_to_the_recording
    save("all", recording(0.000_000_123r).sample(%w[a]).sample(%w[b], at: 60_000))
    save("one", recording(0.000_000_123r).flush.sample(%w[a]))
    save("two", recording(60).flush.sample(%w[b]))

    assert_report({ "a" => 1, "b" => 1 }, [/all.rbpf was left out/], "day")
  end

  def test_what_may_be_counted_twice_is_said
    file = recording(0.000_000_123r).sample(%w[a]).sample(%w[b]).save(tmp("one.rbpf"))
    %w[a b].each { |name| rbpf!("report", file, "--focus", "^#{name}$", "-o", "day/#{name}.rbpf") }

    assert_report({ "a" => 2, "b" => 2 }, [/Both were named.* twice/], file, file)
    assert_equal({ "a" => 1, "b" => 1 }, counts(report("day")))
    write("day/theirs.collapsed", "c 5\n")

    assert_match(/b.rbpf is from the same recording.*theirs.collapsed does not say when/m, rbpf!("report", "day").stderr)
  end

  def test_recordings_that_only_start_together_are_all_counted
    %w[a.rbpf b.RBPF].each { |name| recording(0).sample([name[0]]).save(tmp("day/#{name}")) }

    assert_report({ "a" => 1, "b" => 1 }, [], "day")
  end

  def test_each_file_is_cut_to_the_period_as_well_as_it_can_be
    save("timed", recording(0).sample(%w[early], count: 1000).sample(%w[late], count: 1000))
    { "before" => -60, "across" => 5, "within" => 60 }.each do |name, start|
      rbpf!("report", recording(start).sample([name], count: 1000).save(tmp("source.rbpf")), "-o", "day/#{name}.pb.gz")
    end
    rbpf!("report", "day", "-o", "all.rbpf")
    since = ["--since", "@#{START + 10}"]
    expected = { "late" => 1000, "across" => 1000, "within" => 1000 }

    assert_report(expected, [%r{cannot be applied to 1,000 of the samples in day/across.pb.gz}], "day", *since)
    assert_report(expected, [/cannot be applied to 1,000 of the samples in all.rbpf/], "all.rbpf", *since)
    assert_report({ "within" => 1000 }, [], "all.rbpf", "--since", "@#{START + 50}")
    assert_match(/cannot be applied to 3 of/, rbpf!("report", "-", *since, input: "undated 3\n").stderr)
  end

  def test_a_file_outside_the_period_is_not_read
    old = recording(0).sample(%w[old]).flush
    old.bytes << ProfileFile.chunk(ProfileFile.section(:stacks, ProfileFile.pack(9, 1, 1)))
    save("old", old)
    save("new", recording(60).sample(%w[new]).flush)

    assert_report({ "new" => 1 }, [], "day", "--since", "@#{START + 30}")
  end

  def test_a_file_that_breaks_off_before_the_period_is_named
    write("day/old.rbpf", recording(0).sample(%w[old]).flush.flush.sample(%w[lost], at: 60_000).flush.bytes[..-5])
    save("new", recording(60).sample(%w[new]))

    assert_report({ "new" => 1 }, [/old.rbpf is cut off/], "day", "--since", "@#{START + 30}")
  end

  private

  def recording(offset, mode: "cpu") = ProfileFile.new(start: START + offset, mode:)
  def save(name, file) = file.save(tmp("day/#{name}.rbpf"))
  def counts(profile) = profile.stacks.each_with_object(Hash.new(0)) { |stack, sums| sums[stack.names.last] += stack.samples }

  def assert_report(expected, notes, *arguments)
    profile = report(*arguments)

    assert_equal expected, counts(profile), arguments.join(" ")
    assert_equal notes.size, profile.json.fetch("notes", []).size, profile.json["notes"].inspect
    notes.zip(profile.json.fetch("notes", [])) { |pattern, note| assert_match pattern, note }
  end
end
