# frozen_string_literal: true

# The time from starting rbpf to its first sample, read off a target whose method names tell the time.

require_relative "../bench"

LIMIT_MS = { "rbpf" => 200, "rbpf-native" => 500 }.freeze
STEP = 0.002
SLOTS = 500

# With native frames on, a sample counts only once it has them.
def first_slot(profile, variant)
  stacks = profile.where { |stack| variant == "rbpf" || stack.frames.any?(&:native?) }
  stacks.flat_map(&:names).filter_map { |name| name[/\ATrial\.slot_(\d+)\z/, 1]&.to_i }.min || Float::INFINITY
end

def time_to_first_sample(scene, variant)
  scene.trial do |pid|
    scene.request(:slots, start: Child.now, step: STEP, count: SLOTS)
    Bench::Recorder.open(variant, "-p", pid, "-r", 999) do |recorder|
      scene.result(after: STEP * SLOTS)
      (first_slot(recorder.stop, variant) + 1) * STEP
    end
  end
end

Bench::Scene.each do |scene|
  Bench.heading "Attaching #{scene}"
  Bench::Recorder.variants.each do |variant|
    seconds = Bench.median(Bench.rounds(3) { time_to_first_sample(scene, variant) })
    Bench.figure("#{variant}: first sample", seconds * 1000, "ms", limit: LIMIT_MS[variant])
  end
end
