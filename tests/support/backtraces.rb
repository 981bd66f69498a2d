# frozen_string_literal: true

# Compares a profile of workloads/frames.rb with the backtraces that Ruby itself gave.
module Backtraces
  FRAMES_SCRIPT = Paths.workload("frames.rb")

  # The Ruby 3.4 labels that the script states, by line.
  STATED_LABELS = File.readlines(FRAMES_SCRIPT).each_with_index.filter_map do |line, index|
    [index + 1, Regexp.last_match(1).split(" | ")] if line =~ /\S.* # => (.*)/
  end.to_h

  # What the script's comments cannot say: labels that are not in it, or that share a line.
  LABELS_BY_PROBE = {
    module_function: "Mix.function", module_function_included: "Mix#function",
    first_twin: "First#twin", second_twin: "Second#twin", operator: "Array#sort",
    eval: "Kernel#eval", block_in_eval: "block in Outer::Thing#evaluating", ensure: "Kernel#catch",
    nested_block: "Enumerable#each_with_index", instance_eval: "BasicObject#instance_eval",
    deep_blocks: "block (24 levels) in Outer::Thing#deep_blocks", long_late: "Outer::Thing#long",
    builtins: "Kernel#then", loaded_file: "<top (required)>", module_body: "<module:Loaded>"
  }.freeze

  def backtraces_in(file) = Marshal.load(File.binread(file)) # rubocop:disable Security/MarshalLoad

  # The sampled stacks under a probe, without the probe's own frames.
  def stacks_under(profile, name)
    profile.where("Object#spin_#{name}").map do |stack|
      stack.frames.take_while { |frame| frame.name != "Object#probe" }
    end
  end

  def assert_backtraces(ruby, profile, file)
    backtraces = backtraces_in(file)
    assert_operator backtraces.size, :>=, 39
    assert_empty LABELS_BY_PROBE.keys - backtraces.keys
    refute_empty STATED_LABELS
    backtraces.each do |name, backtrace|
      stacks = stacks_under(profile, name)
      refute_empty stacks, "no sample of #{name}\n#{profile}"
      stacks.each { |frames| assert_backtrace(ruby, name, frames, backtrace) }
    end
  end

  def assert_backtrace(ruby, name, frames, backtrace)
    assert_equal comparable_backtrace(ruby, backtrace), as_told_by(ruby, frames), name
    assert_includes frames.map(&:name), LABELS_BY_PROBE[name] if LABELS_BY_PROBE.key?(name)
    frames.each do |frame|
      stated = frame.kind == "ruby" && frame.file == FRAMES_SCRIPT && STATED_LABELS[frame.line]
      assert_includes stated, frame.name if stated
    end
  end

  private

  # Before 3.4, a rescue or ensure clause is a frame of its own, after that of its method.
  def comparable_backtrace(ruby, backtrace)
    return backtrace if ruby.at_least?("3.4")

    backtrace.each_with_object([]) do |(label, path, line), frames|
      frames.pop if label.match?(/\A(rescue|ensure) in /)
      frames << [label.sub(/\A((rescue|ensure) in )+/, ""), path, line]
    end
  end

  def as_told_by(ruby, frames)
    places = frames.map { |frame| [frame.name, frame.file, frame.line] }
    return without_builtin_files(places) if ruby.at_least?("4.0")
    return places if ruby.at_least?("3.4")

    places.map { |label, *place| [label.sub(/(\A| in )[A-Z][\w:]*[#.]/, '\1'), *place] }
  end

  # Ruby 4.0 shows a builtin at its caller's line, and hides what it calls in built-in files.
  def without_builtin_files(places)
    places.each_with_index.filter_map do |(label, file, line), index|
      next [label, file, line] unless file.start_with?("<internal:")

      caller_place = places[index - 1].drop(1)
      [label, *caller_place] unless caller_place.first.start_with?("<internal:")
    end
  end
end
