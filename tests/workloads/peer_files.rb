# frozen_string_literal: true

# usage: peer_files.rb BUNDLE TOOL
#
# Profiles a little of everything with another profiler, which writes its files and its own reports
# into the current folder. BUNDLE is the folder of tests/provision/peers. With the tool "outside" it
# only works, until it is killed.

class Shop
  def price(rounds)
    sum = 0
    rounds.times { |number| sum += number * number }
    sum
  end

  def receipts(count) = Array.new(count) { |number| "receipt #{number}" }
  def nest(depth) = depth.zero? ? price(20_000) : nest(depth - 1)
  def rest = sleep(0.03)

  def work
    start = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
    until Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) - start > 0.15
      price(50_000)
      receipts(5_000)
      nest(3)
    end
  end

  def open
    clerk = Thread.new do
      Thread.current.name = "clerk"
      work
    end
    work
    clerk.join
    GC.start
    rest
  end
end

def stackprof
  shop = Shop.new
  { "cpu" => { mode: :cpu, raw: true }, "wall" => { mode: :wall, raw: true }, "flat" => { mode: :cpu } }.each do |name, options|
    StackProf.run(out: "#{name}.dump", metadata: { at: Time.at(0), range: 1..2, commit: "abc" }, **options) { shop.open }
  end
  StackProf.run(out: "object.dump", mode: :object, interval: 10, raw: true) { shop.receipts(5_000) }
  StackProf.run(out: "custom.dump", mode: :custom, raw: true) { 7.times { StackProf.sample } }
  Dir["*.dump"].each do |dump|
    File.open(dump.sub("dump", "json"), "w") { |file| StackProf::Report.from_file(dump).print_json(file) }
    File.open(dump.sub("dump", "txt"), "w") { |file| StackProf::Report.from_file(dump).print_text(false, nil, nil, nil, nil, nil, file) }
  end
end

def vernier
  require "vernier/output/top"
  shop = Shop.new
  kept = nil
  results = { "wall" => Vernier.profile(interval: 2000, allocation_interval: 100) { shop.open },
              "retained" => Vernier.trace_retained { kept = shop.receipts(1_000) } }
  results.each do |name, result|
    result.write(out: "#{name}.json.gz")
    File.write("#{name}.txt", Vernier::Output::Top.new(result, 1000).output)
    File.write("#{name}.total", result.total_weights)
  end
  results["wall"].write(out: "wall.cpuprofile", format: "cpuprofile")
  File.write("allocations.total", results["wall"].threads.values.sum { _1[:allocations][:weights].sum })
  rows = results["wall"].threads.values.flat_map { _1[:sample_categories].zip(_1[:weights]) }
  %w[running idle stalled].each_with_index { |name, category| File.write("#{name}.total", rows.sum { _1 == category ? _2 : 0 }) }
  kept
end

def pf2
  require "pf2/reporter"
  result = Pf2.profile(interval_ms: 10, time_mode: :cpu, out: "cpu.pf2prof", format: :pf2prof) { Shop.new.open }
  File.write("cpu.json", Pf2::Reporter::FirefoxProfilerSer2.new(result).emit)
  File.binwrite("cpu.pb.gz", Pf2::Reporter::Pprof.new(result).emit)
end

def rperf
  %i[cpu wall].each do |mode|
    result = Rperf.start(mode:) { Rperf.label(tenant: "acme") { Shop.new.open } }
    %w[json.gz pb.gz collapsed txt].each { |suffix| Rperf.save("#{mode}.#{suffix}", result) }
  end
end

# Takes the place of the upload.
class Datafile
  def export(flush) = File.binwrite("all.pprof", flush.encoded_profile._native_bytes)
end

# Nothing is sent, but the agent's address is that of a socket of this process all the same.
def datadog
  require "socket"
  agent = TCPServer.new("127.0.0.1", 0)
  Datadog.configure do |settings|
    settings.agent.host = "127.0.0.1"
    settings.agent.port = agent.addr[1]
    [settings.tracing, settings.telemetry, settings.remote, settings.crashtracking].each { |part| part.enabled = false }
    settings.profiling.enabled = settings.profiling.allocation_enabled = settings.profiling.advanced.experimental_heap_enabled = true
    settings.profiling.exporter.transport = Datafile.new
  end
  Datadog::Profiling.wait_until_running
  shop = Shop.new
  kept = shop.receipts(200_000)
  shop.open
  exporter = Datadog.send(:components).profiler.send(:scheduler).send(:exporter)
  exporter.instance_variable_set(:@minimum_duration_seconds, 0)
  Datafile.new.export(exporter.flush)
  exit!(kept.any?)
end

bundle, tool = ARGV
if tool == "outside"
  puts "ready"
  $stdout.flush
  loop { Shop.new.open }
else
  require "#{bundle}/gems/bundler/setup"
  require tool
  send(tool)
end
