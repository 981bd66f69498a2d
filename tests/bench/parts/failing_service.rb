# frozen_string_literal: true

# A store that answers 429 to one service of four for FAILURE seconds. Halfway, the agent is killed
# and started again. An agent pushes to each kind of store at once.

require_relative "../host"
require_relative "../../support/profile_store"

SECONDS = Bench.setting("FAILURE", 600)
EVERY = 5
FAILING = "mail"
HEALTHY = %w[billing search shop].freeze
ENV["no_proxy"] = "*"

# One agent, its folder and its store.
class Pair
  attr_reader :store, :agent

  def initialize(kind)
    @store = ProfileStore.new(kind)
    @folder = "#{Bench.folder}/#{kind}"
  end

  def start(pids)
    @agent = Child.new(Paths::RBPF, "agent", "--dir", @folder, "--every", EVERY, "--push", store.url, "--store", store.kind,
                       pids.flat_map { |pid| ["-p", pid] })
    agent.wait_for(/writing a profile/, stream: :stderr)
  end

  def refuse = store.answer = proc { |_, service| 429 if service == FAILING }
  def pushed(service) = by_interval(store.parts.select { |part| part.service == service }.map { [_1.time_ns, _1.samples] })

  # The samples of each interval's own file, by its start.
  def written(pid)
    @reports ||= Dir.glob("#{@folder}/*Z.rbpf").map { |file| Bench.report(file) }
    by_interval(@reports.map { |one| [one.json["start_unix_ns"], one.samples { |stack| stack.process.pid == pid }] })
  end

  # Each interval counts alone, so a loss and a repeat do not cancel out.
  def wrong(service, pid)
    got = pushed(service)
    wanted = written(pid)
    (got.keys | wanted.keys).sum { |start| (got[start] - wanted[start]).abs }
  end

  # The longest that the store went without a request of a healthy service.
  def longest_silence
    HEALTHY.map { |name| store.requests.select { _1.service == name }.each_cons(2).map { |a, b| b.time - a.time }.max }.max
  end

  private

  def by_interval(pairs) = pairs.each_with_object(Hash.new(0)) { |(start, samples), sums| sums[start] += samples }
end

def start_service(name)
  source = "$0 = #{name.inspect}; puts 'ready'; loop { spin(0.01); sleep(0.09) }"
  command = Rubies.default.command("--disable-gems", "-r", Paths.workload("spin.rb"), "-e", source)
  Child.new(command, env: { "OTEL_SERVICE_NAME" => name }).tap { |child| child.wait_for(/^ready/) }
end

def show(pair, pids, catching_up)
  Bench.heading "#{pair.store.kind}: a store that fails one service of four for #{SECONDS.round} s"
  { "the other services" => HEALTHY, "the failing service" => [FAILING] }.each do |title, names|
    Bench.figure("samples written of #{title}", names.sum { |name| pair.written(pids[name]).values.sum }, "")
    Bench.figure("  missing from the store, or there twice", names.sum { |name| pair.wrong(name, pids[name]) }, "", limit: 0)
  end
  Bench.figure("requests that the store found invalid or repeated", pair.store.rejections.size, "", limit: 0)
  Bench.figure("longest between two pushes of another service", pair.longest_silence, "s", limit: 3 * EVERY)
  Bench.figure("requests that were refused", pair.store.requests.count { |request| request.status == 429 }, "")
  Bench.figure("from the recovery until the service had caught up", catching_up, "s")
end

# Whatever is started ends with this process, the first of its PID namespace.
abort "This benchmark needs tests/provision/otlp." unless OtlpCodec.python
pids = [FAILING, *HEALTHY].to_h { |name| [name, start_service(name).pid] }
pairs = ProfileStore::KINDS.map { |kind| Pair.new(kind) }
pairs.each(&:refuse).each { |pair| pair.start(pids.values) }
sleep SECONDS / 2
pairs.each { |pair| pair.agent.stop("KILL") && pair.start(pids.values) }
sleep SECONDS / 2
pairs.each { |pair| pair.store.answer = nil }
recovery = Child.now
waits = pairs.map { |pair| Thread.new { pair.agent.wait_for(/#{FAILING} has caught up/, stream: :stderr) && (Child.now - recovery) } }
catching_up = waits.map(&:value)
pairs.each { |pair| pair.agent.stop.check }
pairs.zip(catching_up) { |pair, seconds| show(pair, pids, seconds) }
