# frozen_string_literal: true

# usage: tests/layering.rb OBJECT...
# Checks the includes of user/, include/ and bpf/, and the calls between the objects of user/. A folder
# may use only folders on lower lines of this table, and no modules may use one another in a cycle. A
# module is a source file with its header.
require "tsort"

LAYERS = [
  %w[user/cmd bpf],
  %w[user/agent user/tui user/gate],
  %w[user/session],
  %w[user/recorder],
  %w[user/wall user/memory user/queries user/heap user/poll],
  %w[user/naming],
  %w[user/process user/codemap user/export],
  %w[user/sampler user/analysis user/import],
  %w[user/ruby user/store],
  %w[user/layout user/unwind user/symbols user/context],
  %w[user/proc user/elf user/profile],
  %w[user/base],
  %w[include/walk],
  %w[include]
].freeze

# These work on saved profiles, and know nothing of samplers or of live processes.
OFFLINE = %w[user/store user/import user/analysis user/export].freeze
LIVE = %w[user/sampler user/ruby user/layout user/unwind user/symbols user/proc].freeze

SOURCES = Dir.glob("{user,include,bpf}/**/*.[ch]").freeze
SEARCH_PATH = ["user", "include", "bpf", *Dir.glob("{include,bpf}/arch/*")].freeze

def module_of(path) = path.sub(/(\.bpf)?\.[cho]\z/, "")

# What an architecture adds to the walkers is part of them.
def folder_of(path) = path[%r{\Auser/\w+|\Abpf}] || (path.count("/") > 1 ? "include/walk" : "include")

def layer(folder) = LAYERS.index { |folders| folders.include?(folder) }

def objection(user, used)
  if user == used
    nil
  elsif !layer(user) || !layer(used)
    "#{layer(user) ? used : user}/ has no line in #{__FILE__}"
  elsif user == "bpf" && used.start_with?("user")
    "BPF programs may use nothing of user/"
  elsif layer(used) <= layer(user)
    "#{used}/ is not below #{user}/"
  elsif OFFLINE.include?(user) && LIVE.include?(used)
    "#{user}/ must not know of live processes"
  end
end

def headers_of(path) = File.read(path, encoding: "UTF-8").scan(/^\s*#\s*include ["<](.+)[">]/).flatten

# Each use is [the file, the file that it uses, how].
def includes
  SOURCES.flat_map do |path|
    headers_of(path).flat_map do |header|
      found = [File.dirname(path), *SEARCH_PATH].map { |folder| File.expand_path(header, folder).delete_prefix("#{Dir.pwd}/") }
      (found & SOURCES).map { |used| [path, used, "includes #{header}"] }
    end
  end
end

def calls(objects)
  listing = IO.popen(["nm", "--extern-only", "--portability", "--print-file-name", *objects], &:read)
  abort "nm failed" unless Process.last_status.success?
  symbols = listing.scan(%r{(user/\w+/\w+)\.o: (\S+) (\w)}).map { |name, symbol, kind| ["#{name}.c", symbol, kind] }
  undefined, defined = symbols.partition { |_, _, kind| kind == "U" }
  homes = defined.to_h { |path, symbol, _| [symbol, path] }
  undefined.filter_map { |path, symbol, _| [path, homes[symbol], "uses #{symbol}"] if homes[symbol] }
end

def cycles(uses)
  graph = uses.group_by { |path, _, _| module_of(path) }.transform_values { |own| own.map { |_, used, _| module_of(used) } }
  TSort.strongly_connected_components(graph.method(:each_key), ->(name, &visit) { graph.fetch(name, []).each(&visit) })
       .select { |members| members.size > 1 }
end

uses = includes + calls(ARGV)
problems = uses.filter_map do |path, used, how|
  objection(folder_of(path), folder_of(used))&.then { |reason| "#{path}: #{how}, but #{reason}" }
end
problems += cycles(uses).map { |members| "these modules use one another in a cycle: #{members.sort.join(", ")}" }
problems += SOURCES.grep_v(%r{\Auser/sampler/}).filter_map do |path|
  "#{path}: only sampler/ may see a skeleton" if headers_of(path).any?(/\.skel\.h\z/)
end
abort problems.join("\n") if problems.any?
