# frozen_string_literal: true

# Checks that a folder of user/ includes only folders on lower lines of this table.
LAYERS = [
  %w[cmd],
  %w[agent tui],
  %w[recorder],
  %w[sampler export],
  %w[ruby analysis],
  %w[layout unwind symbols store],
  %w[proc elf profile],
  %w[base]
].freeze

# These work on saved profiles, and know nothing of BPF or of live processes.
OFFLINE = %w[store analysis export].freeze
LIVE = %w[ruby layout unwind symbols proc].freeze

def layer(folder) = LAYERS.index { |folders| folders.include?(folder) }

def objection(folder, header)
  other = header[%r{\A(?:\.\./)?(\w+)/}, 1]
  if header.end_with?(".skel.h")
    "only sampler/ may see a skeleton" unless folder == "sampler"
  elsif other == folder || !layer(other)
    nil
  elsif layer(other) <= layer(folder)
    "#{other}/ is not below #{folder}/"
  elsif OFFLINE.include?(folder) && LIVE.include?(other)
    "#{folder}/ must not know of live processes"
  end
end

problems = Dir.glob("user/*/**/*.[ch]").flat_map do |path|
  folder = path.split("/")[1]
  next "#{path}: #{folder}/ has no line in #{__FILE__}" unless layer(folder)

  File.read(path, encoding: "UTF-8").scan(/^#\s*include "(.+)"/).flatten.filter_map do |header|
    objection(folder, header)&.then { |reason| "#{path}: includes #{header}, but #{reason}" }
  end
end
abort problems.join("\n") if problems.any?
