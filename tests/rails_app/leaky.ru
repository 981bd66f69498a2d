# frozen_string_literal: true

# The blog with the leak of lib/audit.rb. With one thread, /counts tells what each action has allocated.
require_relative "config/environment"
require_relative "lib/audit"

PostsController.after_action(only: :show) { Audit.record(@post) }

COUNTS = Hash.new { |counts, action| counts[action] = { runs: 0, objects: 0 } }

PostsController.prepend(Module.new do
  def process(action)
    before = GC.stat(:total_allocated_objects)
    super.tap do
      COUNTS[action][:objects] += GC.stat(:total_allocated_objects) - before
      COUNTS[action][:runs] += 1
    end
  end
end)

map "/counts" do
  run ->(_) { [200, {}, [JSON.generate(actions: COUNTS, entries: Audit::TRAIL.size)].tap { COUNTS.clear && 3.times { GC.start } }] }
end

run Rails.application
