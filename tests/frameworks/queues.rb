# frozen_string_literal: true

# Runs jobs through Solid Queue's and GoodJob's workers, on the empty database of DATABASE_URL.

require_relative "oracle"
require_relative "queues_app"

DONE = Queue.new
Oracle.subscribe("perform.active_job", :job) { |event| event[:job].class.name.tap { DONE << it } }

class WaitingJob < ActiveJob::Base
  def perform(_argument) = sleep(0.2)
end

class SolidQueueJob < WaitingJob
  self.queue_adapter = :solid_queue
end

class GoodJobJob < WaitingJob
  self.queue_adapter = :good_job
end

SolidQueue::Worker.new(queues: "*", threads: 1, polling_interval: 0.05).start
GoodJob::Capsule.new(configuration: GoodJob::Configuration.new({ max_threads: 1, poll_interval: 1 })).start

Oracle.warm_up_and_run(3, warm_up: 1) do |count|
  [SolidQueueJob, GoodJobJob].each do |job_class|
    count.times { job_class.perform_later(it) }
    count.times { DONE.pop }
  end
end
