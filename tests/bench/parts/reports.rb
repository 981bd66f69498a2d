# frozen_string_literal: true

# What it costs to turn a large profile into each format, and to look at its page.

require_relative "../bench"

SYNTHETIC = File.expand_path(ENV.fetch("BENCH_SYNTHETIC", "build/bench-synthetic"), Paths::ROOT)
FORMATS = Bench.chosen("FORMATS", %w[text html svg pprof collapsed speedscope firefox json])

def synthetic(samples)
  "#{Bench.folder}/#{samples}.rbpf".tap { |path| Child.run(SYNTHETIC, samples, out: path).check }
end

# Seconds by the clock, and megabytes at the peak.
def cost(profile, format)
  output = "#{Bench.folder}/report.#{format}"
  runs = Bench.rounds(3) do
    FileUtils.rm_f(output)
    time = Child.run("/usr/bin/time", "-f", "%e %M", Paths::RBPF, "report", profile, "--format", format, "-o", output)
    seconds, kilobytes = time.check.stderr.lines.last.split.map { |figure| Float(figure) }
    [seconds, kilobytes * 1024 / 1e6]
  end
  runs.transpose.map { |figures| Bench.median(figures) }
end

Bench.heading "Reports of 1,000,000 samples over 50,000 stacks, 200 deep"
million = synthetic(1_000_000)
costs = FORMATS.to_h { |format| [format, cost(million, format)] }
costs.each do |format, (seconds, megabytes)|
  Bench.figure("#{format}: time", seconds, "s", limit: 2)
  Bench.figure("#{format}: memory", megabytes, "MB", limit: 200)
end

if FORMATS.include?("html")
  page = Child.run(Paths.tool("node"), "#{Paths::ROOT}/web/test/bench.js", "#{Bench.folder}/report.html")
  times = JSON.parse(page.check.stdout)
  Bench.figure("the page: size", File.size("#{Bench.folder}/report.html") / 1e6, "MB")
  %w[overview graph].each { Bench.figure("the page: opening on the #{_1}", Bench.median(times[_1]) / 1000, "s", limit: 2) }
  Bench.figure("the page: from the overview to a graph, slowest", times["follow"].max, "ms")
  Bench.figure("the page: zooming, median", Bench.median(times["zoom"]), "ms", limit: 100)
  Bench.figure("the page: zooming, slowest", times["zoom"].max, "ms", limit: 100)
end

Bench.heading "Ten times the samples, as multiples of the above"
ten_million = synthetic(10_000_000)
costs.each do |format, (seconds, megabytes)|
  more_seconds, more_megabytes = cost(ten_million, format)
  Bench.figure("#{format}: time", more_seconds / seconds, "x", limit: 10)
  Bench.figure("#{format}: memory", more_megabytes / megabytes, "x", limit: 10)
end
