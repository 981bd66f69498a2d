# frozen_string_literal: true

# A small profile in each of the other profilers' formats, with every key that rbpf reads.
module PeerSeeds
  FRAMES = { 1 => { name: "<main>", file: "/a.rb", samples: 0, total_samples: 3, edges: { 2**40 => 3 }, lines: { 9 => [3, 0] } },
             2**40 => { name: "Job#run", file: "/a.rb", line: 2, samples: 2, total_samples: 3, edges: { 3 => 1 }, lines: { 3 => [3, 2] } },
             3 => { name: "Kernel#sleep", file: "<cfunc>", samples: 1, total_samples: 1 } }.freeze
  FLAT = { version: 1.2, mode: :cpu, interval: 1000, samples: 3, missed_samples: 1, frames: FRAMES,
           metadata: { at: Time.at(0, in: "Z"), range: 1..2, pattern: /a/, class: String, ratio: 1r } }.freeze
  RAW = FLAT.merge(raw: [2, 1, 2**40, 2, 3, 1, 2**40, 3, 1], raw_lines: [2, 9, 3, 2, 3, 9, 3, 0, 1], raw_sample_timestamps: [10, 4010, 8010]).freeze

  STACKPROF = { "flat" => FLAT, "cpu" => RAW, "wall" => RAW.except(:raw_sample_timestamps).merge(mode: :wall, raw_timestamp_deltas: [5, 0, 9]),
                "object" => FLAT.merge(mode: :object), "custom" => RAW.merge(mode: :custom) }.freeze

  PF2 = { start_timestamp_ns: 2**60, duration_ns: 10**8, dropped_sample_count: 1,
          samples: [0, 9].map { { stack: [1, 0], native_stack: [3, 2], ruby_thread_id: 2**46, elapsed_ns: (2**63) + (_1 * (10**6)) } },
          locations: Array.new(4) { { function_index: _1, lineno: _1 } },
          functions: [{ implementation: :ruby, name: "<main>", filename: "a.rb", start_lineno: 1 }, { implementation: :ruby, name: "Array#sort" },
                      { implementation: :native, name: "vm_exec_core" }, { implementation: :native, name: nil }] }.freeze

  THREAD = { name: "main", pid: 7, tid: 7, isJsTracer: true, stringArray: ["Job#run", "gem:a-1.0:lib/a.rb", "IO#read", "rubylib:3.4.8:b.rb"],
             funcTable: { name: [0, 2], fileName: [1, 3], lineNumber: [1, nil], isJS: [true, false] },
             frameTable: { func: [0, 1, 1], line: [2, 0, 0], category: [0, 1, 2] }, stackTable: { frame: [0, 1, 2], prefix: [nil, 0, 0] },
             samples: { stack: [0, 1, 2], time: [1, 2.5, 9], weight: [1, 3, 1], weightType: "samples" },
             jsAllocations: { stack: [0], time: [2], weight: [1] } }.freeze

  def self.firefox(product, **samples)
    { meta: { product:, preprocessedProfileVersion: 48, interval: 1, startTime: 1.7e12, categories: %w[Ruby Idle Stalled].map { { name: _1 } } },
      threads: [THREAD.merge(samples: THREAD[:samples].merge(samples))] }
  end

  def self.speedscope(exporter, *units)
    events = [["O", 0, 0], ["O", 1.5, 1], ["C", 4, 1], ["C", 5, 0]].map { |type, at, frame| { type:, at:, frame: } }
    profiles = units.zip([{ type: "evented", startValue: -1, events: }, { type: "sampled", samples: [[0], [0, 1]], weights: [0.5, 2] }])
    { exporter:, shared: { frames: [{ name: "run", file: "a.rb", line: 1 }, { name: "sleep [c function]" }] },
      profiles: profiles.map { |unit, profile| { name: "rbspy profile - pid 7", unit:, **profile } } }
  end

  RPERF = { meta: { hostname: "a" }, mode: "wall", frequency: 1000, start_time_ns: 2**60, duration_ns: 10**9, pid: 7,
            aggregated_samples: [[[["<C method>", "Kernel#sleep"], ["a.rb", "<main>"]], 10**7, 1, 1], [[["a.rb", "Job#run"]], 5, 2, 2]],
            label_sets: [{}, { "%GVL" => "blocked", tenant: 4 }, { "%GC" => "mark", "%pid" => "8" }] }.freeze

  CPUPROFILE = { nodes: [{ id: 0, children: [1] }, { id: 1, children: [2], callFrame: { functionName: "Job#run", url: "a.rb", lineNumber: 2 } },
                         { id: 2, callFrame: { functionName: "Kernel#sleep", url: "<cfunc>", lineNumber: -1 } }],
                 startTime: 17 * (10**14), endTime: (17 * (10**14)) + 5000, samples: [1, 2], timeDeltas: [0, 1000] }.freeze

  def self.marshal = STACKPROF.merge("pf2" => PF2).transform_values { Marshal.dump(_1) }

  def self.json
    STACKPROF.merge("vernier" => firefox("Ruby/Vernier"), "retained" => firefox("Ruby/Vernier", weightType: "bytes"), "pf2" => firefox("ruby"),
                    "traces" => firefox("a", weightType: "tracing-ms", timeDeltas: [1, 2, 3]), "rperf" => RPERF, "cpuprofile" => CPUPROFILE,
                    "events" => speedscope("a", "milliseconds"), "mixed" => speedscope("a", "bytes", "none"),
                    "rbspy" => speedscope("rbspy@1", "seconds", "seconds")).transform_values { JSON.generate(_1) }
  end

  def self.rbspy
    trace = [{ name: "sleep [c function]", relative_path: "(unknown)" }, { name: "<main>", relative_path: "a.rb", absolute_path: "/a.rb", lineno: 3 }]
    samples = [1, 2].map { { trace:, pid: 7, thread_id: 9, on_cpu: false, time: { secs_since_epoch: 17, nanos_since_epoch: _1 * (10**7) } } }
    [[trace], samples, [{ sample_rate: 99, start_time: { secs_since_epoch: 17, nanos_since_epoch: 0 } }, *samples]].each_with_index.to_h do |values, version|
      [version, "rbspy0#{version}\n#{values.map { "#{JSON.generate(_1)}\n" }.join}"]
    end
  end
end
