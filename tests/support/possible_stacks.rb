# frozen_string_literal: true

require "set"

# The stacks that tests/workloads/fast_calls.rb can have, by Ruby's own backtraces: each method, and
# the line of each call.
class PossibleStacks
  ROOT = "round"

  # `traced` is what the workload printed with `stacks`.
  def initialize(traced)
    @known = Set.new
    traced.each_line(chomp: true) do |line|
      frames = within_round(line.split(";").map { |frame| frame.rpartition(":").values_at(0, 2) })
      frames.each_index { |last| @known << key(frames[0..last]) }
    end
  end

  def size = @known.size

  # The stacks of a Profile that are within a round, and those of them that are not possible.
  def sampled(profile) = profile.stacks.select { |stack| frames_of(stack).any? }
  def impossible(profile) = sampled(profile).reject { |stack| @known.include?(key(frames_of(stack))) }

  private

  # Older Rubies name no class, and some count a block's levels in another way.
  def plain(label) = "#{'block ' if label.start_with?('block')}#{label.split(/[ #.]/).last}"
  def within_round(frames) = frames.map { |label, line| [plain(label), line.to_i] }.drop_while { |name, _| name != ROOT }
  def key(frames) = [*frames[0...-1], frames.last.first]

  def frames_of(stack)
    within_round(stack.frames.reject { |frame| frame.name == "[changing]" }.map { |frame| [frame.name, frame.line] })
  end
end
