# frozen_string_literal: true

# usage: seed.rb RBPF LIBRARY FOLDER
#
# Puts valid inputs into FOLDER/NAME for each fuzzer, beside those that earlier runs found.

require "fileutils"
require "zlib"

RBPF, LIBRARY, FOLDER = ARGV

STACKS = <<~TEXT
  <main>;Job#run;block in Job#run;Array#sort 12
  <main>;Job#run;deflate;do_syscall_64_[k] 3
  <main> - job.rb:9;run - /gems/rake-13.0.6/lib/rake.rb:4;sleep [c function] - (unknown) 5
TEXT

def seed(fuzzer, name, bytes)
  FileUtils.mkdir_p("#{FOLDER}/#{fuzzer}")
  "#{FOLDER}/#{fuzzer}/seed-#{name}".tap { |path| File.binwrite(path, bytes) }
end

def output_of(*command)
  IO.popen(command, "rb", &:read).tap { abort "#{command.first} failed" unless Process.last_status.success? }
end

stacks = seed("collapsed", "plain", STACKS)
seed("collapsed", "gzipped", Zlib.gzip(STACKS))
seed("pprof", "plain", Zlib.gunzip(output_of(RBPF, "report", stacks, "--format", "pprof")))

profile = output_of(RBPF, "report", stacks, "--format", "rbpf")
seed("profile", "file", profile)
seed("profile", "chunk", Zlib::Inflate.new(-Zlib::MAX_WBITS).inflate(profile[32, profile.unpack1("V", offset: 16)]))

seed("budget", "plain", "# Limits\ntotal < 2s\nmethod Job#run < 40%\ngem rake < 500ms\nstate gc < 15%\n")
output_of("objcopy", "-O", "binary", "--only-section=.eh_frame", LIBRARY, seed("eh_frame", "library", ""))
8.times { |number| seed("ruby_memory", number, Random.new(number).bytes(96)) }
