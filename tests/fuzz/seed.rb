# frozen_string_literal: true

# usage: seed.rb RBPF LIBRARY FOLDER
#
# Puts valid inputs into FOLDER/NAME for each fuzzer, beside those that earlier runs found.

require "fileutils"
require "json"
require "zlib"

require_relative "elf_seeds"
require_relative "peer_seeds"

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
pprof = seed("pprof", "plain", Zlib.gunzip(output_of(RBPF, "report", stacks, "--format", "pprof")))
seed("pprof", "zstd", output_of("zstd", "--stdout", pprof))

peers = %w[marshal json rbspy].to_h { |fuzzer| [fuzzer, PeerSeeds.send(fuzzer).to_h { |name, bytes| [name, seed(fuzzer, name, bytes)] }] }
peers.each_value { |files| files.each_value { |file| output_of(RBPF, "report", file) } }
%w[firefox speedscope].each { |format| seed("json", "own-#{format}", output_of(RBPF, "report", peers["json"]["rperf"], "--format", format)) }
%w[retained rperf].each { |name| seed("pprof", name, Zlib.gunzip(output_of(RBPF, "report", peers["json"][name], "--format", "pprof"))) }

profile = output_of(RBPF, "report", stacks, "--format", "rbpf")
seed("profile", "file", profile)
seed("profile", "chunk", Zlib::Inflate.new(-Zlib::MAX_WBITS).inflate(profile[32, profile.unpack1("V", offset: 16)]))

seed("budget", "plain", "# Limits\ntotal < 2s\nmethod Job#run < 40%\ngem rake < 500ms\nstate gc < 15%\n")
seed("budget", "work", %(endpoint GET /a/:id < 30 ms\ntest "A#b #c < 5" < 1%\njob Mail < 1s # why\n))
seed("budget", "counts", "objects < 2,000,000\nwaits job Mail < 1_000\nqueries method A#b < 1.5 k\n")
seed("census", "plain", <<~JSON)
  {"version": 1, "pid": 7, "unix_ns": 9, "has_holders": true, "classes": [
   {"name": "A", "objects": 3, "bytes": 120, "young_objects": 1, "young_bytes": 40, "other_holders": {"count": 1},
    "holders": [{"path": "R", "objects": 2, "bytes": 80, "chains": [{"chain": "R -> A", "objects": 2, "bytes": 80}]}, {"path": "S", "objects": 0}],
    "unknown_holder": {"objects": 1, "bytes": 40, "chains": []}}, {"name": "B\\u001b", "objects": 9223372036854775807}]}
JSON
output_of("objcopy", "-O", "binary", "--only-section=.eh_frame", LIBRARY, seed("eh_frame", "library", ""))
8.times { |number| seed("ruby_memory", number, Random.new(number).bytes(96)) }

elf = ElfSeeds.new
{ "elf_symbols" => elf.without_dwarf.merge(elf.with_dwarf.slice("zlib", "zstd"), "library" => File.binread(LIBRARY)),
  "elf_source" => elf.with_dwarf.merge("library" => File.binread(LIBRARY)),
  "elf_layout" => elf.with_dwarf.merge(elf.btf.slice("btf-section")),
  "elf_ruby" => elf.without_dwarf.merge(elf.with_dwarf.slice("gcc-5"), elf.static),
  "elf_btf" => elf.btf,
  "elf_debug_file" => elf.split }.each { |fuzzer, files| files.each { |name, bytes| seed(fuzzer, name, bytes) } }

FileUtils.mkdir_p("#{FOLDER}/root/sound")
elf.split.each { |name, bytes| File.binwrite("#{FOLDER}/root/sound/#{name}", bytes) }

%w[_ZNSt6vectorIiSaIiEE9push_backERKi.cold _ZZ1fIJicEEvDpRKT_ENKUlvE_clEv _ZN1AIXsZT_EXadL_Z1gvEEEC2Ev
   _ZN4yjit7codegen8gen_send17h0123456789abcdefE.llvm.42 _RNvNtCs1234_5money5rates7convert
   _RINvCs1_1a1fFG_RL0_hEuDG_NtB2_1TEL_Kj2a_EB2_ _RNvMs_Cs1_1aINtB4_1STlmEEu8gdel_5qa
   memcpy@@GLIBC_2.14].each_with_index { |symbol, number| seed("demangle", number, symbol) }

["SELECT \"a\".* FROM \"a\" WHERE b IN (1, -2.5e3, 'c''d', $1, :e) /* f /* g */ */ -- h\n",
 "INSERT INTO \"a\" (\"b\", [c]) VALUES (E'\\'', $t$ d $t$), (U&'e', NULL)",
 "UPDATE `a` SET \"b\" = _utf8'c\\\\', d = ARRAY[0xFF, @e] /*! f */ # g"].each_with_index { |query, number| seed("sql", number, query) }
