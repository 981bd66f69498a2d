# frozen_string_literal: true

# usage: loaders.rb [zeitwerk] [bootsnap]
# Loads files in each way. Each takes long both to compile and to run.

require_relative "oracle"
require "fileutils"
require "pathname"

NAMES = %w[by_feature by_singleton by_pathname by_relative by_load by_autoload].freeze
NEVER_RUN = "if ARGV.frozen?\n#{"[1, 2].each { |item| puts item.to_s + 'text' }\n" * 4000}end\n"

FileUtils.mkdir_p(%w[lib app])
[*NAMES.map { |name| "lib/#{name}" }, "app/by_zeitwerk"].each do |path|
  File.write("#{path}.rb", "#{NEVER_RUN}#{File.basename(path).split('_').map(&:capitalize).join} = sleep(0.3)\n")
end
$LOAD_PATH << File.expand_path("lib")

if ARGV.include?("bootsnap")
  require "bootsnap"
  Bootsnap.setup(cache_dir: "cache", compile_cache_yaml: false)
end

if ARGV.include?("zeitwerk")
  require "zeitwerk"
  Zeitwerk::Loader.new.tap { |loader| loader.push_dir("app") }.setup
end

autoload :ByAutoload, "by_autoload"
File.write("lib/relative.rb", "Oracle.time(:require, 'lib/by_relative.rb') { require_relative 'by_relative' }")

Oracle.start
require "relative"
Oracle.time(:require, "lib/by_feature.rb") { require "by_feature" }
Oracle.time(:require, "lib/by_singleton.rb") { Kernel.require "by_singleton" }
Oracle.time(:require, "lib/by_pathname.rb") { require Pathname("lib/by_pathname").expand_path }
Oracle.time(:require, "lib/by_load.rb") { load "by_load.rb" }
Oracle.time(:require, "lib/by_autoload.rb") { ByAutoload.itself }
Oracle.time(:require, "app/by_zeitwerk.rb") { ByZeitwerk.itself } if ARGV.include?("zeitwerk")
