# frozen_string_literal: true

# An application with Solid Queue and GoodJob, whose tables it makes in the empty database of DATABASE_URL.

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
