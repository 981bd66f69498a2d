# frozen_string_literal: true

# The blog, with an in-process profiler to start and stop: /profiler/start/MODE and /profiler/stop.
# PEER names it. Stopping answers with the number of samples.
require_relative "config/environment"
require_relative "../bench/peers"

peer = Peers.load(ENV.fetch("PEER")) if ENV.key?("PEER")

# A GC takes longer than any profiler's work, and may fall in one twin's window and not in the other's.
# So from the first request for this on, there is one only then.
map "/collect" do
  run ->(_) { [200, {}, []].tap { GC.enable.then { GC.start(full_mark: false) }.then { GC.disable } } }
end

map "/profiler/start" do
  run ->(env) { [200, {}, []].tap { peer.start(env["PATH_INFO"].delete("/").to_sym, Integer(ENV.fetch("PEER_RATE"))) } }
end

map "/profiler/stop" do
  run ->(_) { [200, {}, [peer.stop.to_s]] }
end

run Rails.application
