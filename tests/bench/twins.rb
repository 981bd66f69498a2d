# frozen_string_literal: true

module Bench
  # Two Rails servers that share one CPU, and so meet the same noise. Both get the same requests.
  class Twins
    CLIENTS = 3

    # Memory that a collection frees is kept, or it would be faulted in again in one window and not in another.
    STEADY_HEAP = { "RUBY_GC_HEAP_FREE_SLOTS_MAX_RATIO" => "1", "MALLOC_TRIM_THRESHOLD_" => (1 << 30).to_s }.freeze

    # Of one server in one window: its CPU seconds, and those of each request from start to end.
    Window = Struct.new(:cpu, :latencies)

    # This process and what it starts later, the clients and outside profilers, keep off that CPU.
    def self.open(env)
      shared, *others = Cpus.allowed
      Bench.pin(shared)
      servers = []
      2.times { servers << RailsServer.new(Bench.folder, yjit: true, workers: 1, threads: CLIENTS, rackup: "profiled.ru",
                                           env: env.merge(STEADY_HEAP)) }
      Bench.pin(*others)
      yield new(servers)
    ensure
      servers&.each(&:kill)
      Bench.pin(shared, *others)
    end

    attr_reader :servers

    def initialize(servers)
      @servers = servers
      @cycles = 4
      4.times { window }
      seconds = Bench.growth(time: -> { Child.now }) { window }[:time]
      @cycles = (@cycles * Bench.setting("WINDOW", 2) / seconds).ceil
    end

    def requests = CLIENTS * @cycles * RailsServer::MIX.size

    # A Window for each server.
    def window
      servers.each { |server| server.get("/collect") }
      servers.map do |server|
        Thread.new do
          latencies = nil
          used = Bench.growth(cpu: -> { server.cpu_seconds }) { latencies = server.request(requests, clients: CLIENTS) }
          Window.new(used[:cpu], latencies)
        end
      end.map(&:value)
    end
  end
end
