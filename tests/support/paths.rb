# frozen_string_literal: true

# Where the tests find the product, their workloads and what tests/provision has fetched.
module Paths
  ROOT = File.expand_path("../..", __dir__)
  RBPF = File.expand_path(ENV.fetch("RBPF", "build/rbpf"), ROOT)
  CACHE = File.expand_path(ENV.fetch("RBPF_TEST_CACHE", "~/.cache/rbpf-tests"))

  def self.workload(name) = File.expand_path(name, "#{ROOT}/tests/workloads")

  # The folder of a cache entry, or nil unless its provisioning ran to the end.
  def self.provisioned(entry)
    folder = File.join(CACHE, entry)
    folder if File.exist?("#{folder}/.complete")
  end

  # A program from the cache or from PATH, or nil.
  def self.tool(name)
    folders = [provisioned("tools/#{name}")&.+("/bin"), *ENV.fetch("PATH").split(":"), "/usr/sbin"]
    folders.compact.map { |folder| File.join(folder, name) }.find { |path| File.executable?(path) }
  end
end
