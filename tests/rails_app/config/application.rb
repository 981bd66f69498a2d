# frozen_string_literal: true

require "bundler/setup"
require "rails"
require "action_controller/railtie"
require "action_view/railtie"
require "active_record/railtie"

# A blog with Rails' whole default middleware stack, as it would run in production.
class Blog < Rails::Application
  config.load_defaults 8.1
  config.root = File.expand_path("..", __dir__)
  config.eager_load = true
  config.enable_reloading = false
  config.secret_key_base = SecureRandom.hex(64)
  config.cache_store = :memory_store
  config.logger = ActiveSupport::TaggedLogging.logger(File::NULL)
  config.log_level = :info
  config.log_tags = [:request_id]

  # Rails would turn YJIT on by itself; here the interpreter's own flag decides.
  config.yjit = false

  middleware.use Rack::Deflater
end
