# frozen_string_literal: true

# collect.rb FOLDER CONDITION RUNS [SECONDS]
#
# Records the workload until FOLDER holds RUNS runs, in the order base, slow, slow, base. It goes on
# where it last stopped, and with SECONDS starts no round that would end later than that.

require "fileutils"
require "open3"

require_relative "setting"

ROUND = %w[base slow slow base].freeze

def record(folder, index)
  variant = ROUND[index % ROUND.size]
  output, status = Open3.capture2e(Paths::RBPF, "record", "--gauge", "--no-native", "--format", "rbpf",
                                   "-o", "#{folder}/.next", "--", *Setting.command(variant))
  abort output unless status.success?
  File.rename("#{folder}/.next", format("%s/%04d-%s.rbpf", folder, index, variant))
end

folder, condition, runs, seconds = ARGV
abort "Usage: collect.rb FOLDER quiet|loaded RUNS [SECONDS]" unless runs && Setting::CONDITIONS.include?(condition)

FileUtils.mkdir_p(folder)
deadline = seconds ? Child.now + Float(seconds) : Float::INFINITY
Setting.under(condition) do
  longest = 0
  (Dir.glob("*.rbpf", base: folder).size...Integer(runs)).each_slice(ROUND.size) do |round|
    began = Child.now
    break if began + longest > deadline

    round.each { |index| record(folder, index) }
    longest = [longest, Child.now - began].max
  end
end
