# frozen_string_literal: true

# For `sidekiq -r`. It enqueues its jobs, and ends once they are done. Sidekiq's log is the oracle.

require_relative "oracle"
require "active_job"

ActiveJob::Base.logger = Logger.new(nil)
ActiveJob::Base.queue_adapter = :sidekiq

class PlainJob
  include Sidekiq::Job

  def perform(_argument)
    sleep 0.25 if Oracle.started?
  end
end

class WrappedJob < ActiveJob::Base
  def perform(_argument)
    sleep 0.25 if Oracle.started?
  end
end

DONE = Queue.new

class SlowMiddleware
  def call(*)
    sleep 0.02 if Oracle.started?
    yield
    DONE << true
  end
end

def run_jobs
  Oracle.warm_up_and_run(4) do |count|
    count.times do |number|
      PlainJob.perform_async(number)
      WrappedJob.perform_later(number)
    end
    (2 * count).times { DONE.pop }
  end
  Process.kill("TERM", Process.pid)
end

Sidekiq.configure_server do |config|
  config.server_middleware { |chain| chain.add(SlowMiddleware) }
  config.on(:startup) { Thread.new { run_jobs }.abort_on_exception = true }
end
