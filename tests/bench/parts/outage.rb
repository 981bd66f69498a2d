# frozen_string_literal: true

# A store that refuses connections for OUTAGE seconds, during which the agent is also killed.

require_relative "../host"
require_relative "../../support/profile_store"

SECONDS = Bench.setting("OUTAGE", 180)
ENV["no_proxy"] = "*"

def agent(folder, url, &) = Bench.running(Paths::RBPF, "agent", "--dir", folder, "--every", 5, "--push", url, &)

Bench.heading "A store that is down for #{SECONDS.round} s"
folder = "#{Bench.folder}/profiles"
before = ProfileStore.new(:pyroscope)
Bench.running(Bench.workload(Rubies.default, "churn.rb", Rubies.default.path)) do
  agent(folder, before.url) do |first|
    first.wait_for(/writing a profile/, stream: :stderr)
    first.wait_until("it had pushed an interval") { before.parts.any? }
    before.kill
    sleep SECONDS / 3
  end
  agent(folder, before.url) do |second|
    sleep 2 * SECONDS / 3
    after = ProfileStore.new(:pyroscope, port: before.port)
    back = Child.now
    second.wait_for(/pushing again/, stream: :stderr)
    Bench.figure("from its return until the agent had caught up", Child.now - back, "s")
    second.stop.check
    written = Bench.report(folder).samples
    Bench.figure("samples written", written, "")
    Bench.figure("  missing from the store, or there twice", (written - before.samples - after.samples).abs, "", limit: 0)
  end
end
