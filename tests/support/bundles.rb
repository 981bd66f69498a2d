# frozen_string_literal: true

require_relative "paths"
require_relative "servers"

# What it takes to run the gems of tests/frameworks/Gemfile and tests/rails_app/Gemfile.
module Bundles
  include Servers

  PROGRAMS = "#{Paths::ROOT}/tests/frameworks".freeze

  def bundle_env(ruby)
    version = ruby.name.delete_suffix("-stripped")
    entry = version == "3.4" ? "bundles/rails" : "bundles/frameworks-#{version}"
    folder = need(entry, Paths.provisioned(entry))
    { "BUNDLE_GEMFILE" => "#{folder}/Gemfile", "GEM_HOME" => "#{folder}/gems", "RAILS_ENV" => "production" }
  end

  def executable(gem, name = gem) = ["-e", "load Gem.bin_path('#{gem}', '#{name}')", "--"]

  def postgresql_env = { "DATABASE_URL" => "postgresql:///postgres?user=postgres&host=#{start_postgresql}" }
end
