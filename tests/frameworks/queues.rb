# frozen_string_literal: true

# Runs jobs through Solid Queue's and GoodJob's workers, on the empty database of DATABASE_URL.

require_relative "oracle"
require "rails"
require "active_job/railtie"
require "active_record/railtie"
require "good_job"
require "solid_queue"

class Queues < Rails::Application
  config.load_defaults 8.1
  config.root = Dir.pwd
  config.eager_load = false
  config.enable_reloading = false
  config.secret_key_base = "unused"
  config.logger = ActiveSupport::Logger.new(nil)
  config.yjit = false
  config.good_job.execution_mode = :external
end
Queues.initialize!

def template(gem, name) = Dir["#{Gem.loaded_specs.fetch(gem).full_gem_path}/lib/generators/**/#{name}"].fetch(0)

ActiveRecord::Migration.verbose = false
load template("solid_queue", "queue_schema.rb")
migration = ERB.new(File.read(template("good_job", "create_good_jobs.rb.erb")))
File.write("create_good_jobs.rb", migration.result_with_hash(migration_version: "[8.1]"))
load "./create_good_jobs.rb"
CreateGoodJobs.migrate(:up)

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
