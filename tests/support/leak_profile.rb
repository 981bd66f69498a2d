# frozen_string_literal: true

require_relative "profile_file"

# A profile of allocations with round figures: 10,000 objects, of which 1,000 are retained at the end.
module LeakProfile
  MAIN = { name: "<main>", file: "/app/shop.rb", line: 1 }.freeze
  RENDER = [MAIN, { name: "Shop#render", file: "/app/shop.rb", line: 3, first_line: 2 }].freeze
  AUDIT = [MAIN, { name: "Shop#audit", file: "/app/shop.rb", line: 6, first_line: 5 }].freeze
  EARLIER = [MAIN, { name: "Shop#warm", file: "/app/shop.rb", line: 9, first_line: 8 }].freeze

  def self.work(name) = { endpoint: "ShopController#index", class: name }

  # Half of the objects are in the 10 requests that the timers saw, so there were 20.
  def self.build(audited: 100, start: ProfileFile::START)
    file = ProfileFile.new(mode: "alloc", start:)
    20.times do |run|
      file.sample(RENDER, work: work(nil).compact, run: run + 1) if run.even?
      file.allocated(RENDER, 400, work: work("String"), run: run + 1).allocated(AUDIT, audited, work: work("Entry"), run: run + 1)
    end
    file.retained(RENDER, 800, at: 1000, work: work("String"))
    file.retained(AUDIT, 9 * audited, at: 3000, work: work("Entry")).retained(EARLIER, 100, at: 3000, work: { class: "Hash" })
    4.times { |second| file.reading(at: 1000 * second, rss: (100 + (2 * second)) << 20, live: 5000 + (300 * second), gc_runs: 7 + second) }
    file.gc(at: 1000, runs: 2, ms: 10, longest_ms: 6).gc(at: 3000, runs: 1, ms: 40, longest_ms: 40, by: "malloc", major_by: "oldgen")
  end
end
