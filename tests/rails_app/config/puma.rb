# frozen_string_literal: true

bind "tcp://127.0.0.1:0"
workers Integer(ENV.fetch("WORKERS"))
threads 1, Integer(ENV.fetch("THREADS"))
preload_app!
before_fork { ActiveRecord::Base.connection_pool.disconnect! }
silence_single_worker_warning
$stdout.sync = true
