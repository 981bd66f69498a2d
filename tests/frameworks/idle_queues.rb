# frozen_string_literal: true

# Starts Solid Queue's and GoodJob's supervisors, with no job to run.

require_relative "queues_app"

ActiveRecord::Base.connection_pool.disconnect!
fork { SolidQueue::Supervisor.start }
GoodJob::Supervisor.new(GoodJob::Configuration.new({ subprocesses: 1, max_threads: 1 })).start
