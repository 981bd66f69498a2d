# frozen_string_literal: true

# What a busy host sends to each store. Agents record one whole interval of Rails under load, side
# by side; then that interval is pushed to each kind of store.

require "etc"
require_relative "../host"
require_relative "../../support/profile_store"

SECONDS = Bench.setting("INTERVAL", 60)
HOSTS = 1000
MIB = 1 << 20
ENV["no_proxy"] = "*"

# A higher rate gives as many samples as more CPUs would, of the same application.
SCENES = { "cpu" => ["CPU time", []],
           "large" => ["CPU time, with the samples of 16 busy CPUs", ["--rate", 99 * 16 / Etc.nprocessors, "--max-overhead", 100]],
           "alloc" => ["CPU time and --alloc", ["--alloc"]],
           "wall" => ["wall time", %w[-m wall]] }.freeze

def intervals(folder) = Dir.glob("#{folder}/*Z.rbpf")

# For each scene, a folder with one interval. An agent's first and last are shorter.
def record(scenes)
  folders = scenes.map { |name| "#{Bench.folder}/#{name}" }
  Bench.busy_rails(workers: Etc.nprocessors, clients: 2 * Etc.nprocessors) do |server|
    agents = scenes.zip(folders).map do |name, folder|
      Child.new(Paths::RBPF, "agent", "--dir", folder, "--every", SECONDS, "-p", server.pid, SCENES[name].last)
    end
    agents.zip(folders) do |agent, folder|
      agent.wait_until("it wrote a whole interval", timeout: 3 * SECONDS + 30) { intervals(folder).size >= 3 }
    end
    agents.each { |agent| agent.stop.check }
  end
  folders.each { |folder| FileUtils.rm(intervals(folder) - [intervals(folder)[1]]) }
end

# The server has ended, so this agent adds no samples.
def push(folder, kind)
  store = ProfileStore.new(kind)
  copy = "#{folder}-#{kind}".tap { |path| FileUtils.cp_r(folder, path) }
  Bench.running(Paths::RBPF, "agent", "--dir", copy, "--push", store.url, "--store", kind, "--", "sleep", "infinity") do |agent|
    newest = File.basename(intervals(folder).first)
    agent.wait_until("it pushed the interval") { store.parts.any? && pushed?(copy, newest) }
  end
  raise "the store refused a request: #{store.rejections.first}" if store.rejections.any?

  store
ensure
  store&.kill
end

def pushed?(folder, name)
  start = Time.utc(*name.scan(/\d+/).first(6)).to_i * 1000 + name[/(\d+)Z/, 1].to_i
  File.foreach("#{folder}/.pushed").first.to_i > start
end

# A store has a series for each set of labels and each type of sample.
def series(store) = store.rows.flat_map { |row| row.amounts.keys.map { |type| [row.labels, type] } }.uniq.size

def show(store)
  plain = store.parts.sum(&:bytes) / SECONDS
  wire = store.requests.sum(&:bytes) / SECONDS
  Bench.figure("#{store.kind}: on the wire, an hour", wire * 3600 / 1e6, "MB")
  Bench.figure("  uncompressed, an hour", plain * 3600 / 1e6, "MB")
  Bench.figure("  series", series(store), "")
  Bench.figure("  #{HOSTS} hosts: on the wire", HOSTS * wire / MIB, "MiB/s")
  Bench.figure("  #{HOSTS} hosts: uncompressed", HOSTS * plain / MIB, "MiB/s")
  Bench.figure("  #{HOSTS} hosts: requests", HOSTS * store.requests.size / SECONDS, "a second")
  send("show_limits_of_#{store.kind}", store, plain)
end

def show_limits_of_pyroscope(store, plain)
  Bench.figure("  hosts within its 4 MiB/s", (4 * MIB / plain).floor, "")
  Bench.figure("  hosts within its older storage's 5,000 series", 5000 / series(store), "")
end

def show_limits_of_parca(store, plain)
  Bench.figure("  #{HOSTS} hosts: until they have sent its 512 MiB of memory", 512 * MIB / (HOSTS * plain), "s")
  Bench.figure("  link needed for the largest request in its 5 s", store.requests.map(&:bytes).max * 8 / 5e3, "kbit/s")
end

def show_limits_of_otlp(store, _plain)
  Bench.figure("  largest request, uncompressed", store.parts.map(&:bytes).max.fdiv(MIB), "MiB", limit: 64)
end

abort "This benchmark needs tests/provision/otlp." unless OtlpCodec.python
scenes = Bench.chosen("SCENES", SCENES.keys)
scenes.zip(record(scenes)) do |name, folder|
  Bench.heading "What Rails on #{Etc.nprocessors} busy CPUs sends: #{SCENES[name].first}"
  Bench.figure("samples in #{SECONDS.round} s", Bench.report(folder).samples, "")
  ProfileStore::KINDS.each { |kind| show(push(folder, kind)) }
end
