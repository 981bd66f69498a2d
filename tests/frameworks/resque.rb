# frozen_string_literal: true

# A worker that forks for each job, and ends when its queue is empty.

require_relative "oracle"
require "active_job"
require "resque"

Resque.redis = Redis.new(path: ARGV.fetch(0))
ActiveJob::Base.logger = Logger.new(nil)
ActiveJob::Base.queue_adapter = :resque
Oracle.subscribe("perform.active_job", :job) { |event| event[:job].class.name }

# Resque has no instrumentation but its hooks.
class PlainJob
  @queue = :default

  class << self
    def around_perform_time(_argument, &job)
      Oracle.time(:job, name, &job)
    end

    def around_perform_wait(_argument)
      work(0.04)
      yield
    end

    def perform(_argument)
      work(0.11)
    end
  end
end

class WrappedJob < ActiveJob::Base
  def perform(_argument)
    work(0.15)
  end
end

# What a child loads is gone with it, so the first jobs run in the worker itself.
Oracle.warm_up_and_run(3, warm_up: 1) do |count|
  count.times do |number|
    Resque.enqueue(PlainJob, number)
    WrappedJob.perform_later(number)
  end
  worker = Resque::Worker.new("default")
  worker.fork_per_job = count > 1
  worker.run_at_exit_hooks = true
  worker.work(0)
end
