# frozen_string_literal: true

require "zlib"

require_relative "../support/native_test"

# Native frames from libraries of every kind and state.
class NativeLibrariesTest < NativeTest
  # On arm64 ffi_call only jumps to a function that has no symbol.
  THROUGH_FFI = ARM64 ? /Function#call;[^\[]*(;libffi[^;]+){2};run;/ : /Function#call;.*ffi_call.*;run;/

  each_ruby("json zlib and openssl unwind", Rubies.named("system", "3.4") + [Rubies["3.4"].with_jit(:yjit)]) do |ruby|
    profile = record_native(start_workload(ruby, "native/libraries.rb"), seconds: 1.5)

    assert_unwound profile
    { "Object#json" => %r{json/ext/parser}, "Object#zlib" => /libz\./, "Object#openssl" => /libcrypto/ }.each do |caller, library|
      refute_empty(profile.where(caller) { |stack| stack.frames.any? { library.match?(_1[:library]) } }, library.inspect)
    end
    refute_empty profile.where("deflate")
  end

  %w[debug split].each do |kind|
    define_method("test_lines_and_inlined_functions_come_from_a_#{kind}_library") do
      profile = record_native(start_scenes(Rubies.default, "nest", extension: chain(kind)), seconds: 0.2)
      frames = profile.where("chain_burn").first.frames.drop_while { _1.name != "chain_middle" }.first(3)

      assert_equal %w[chain_middle chain_inner chain_inlined], frames.map(&:name)
      assert_equal ["chain_inner(value);", "chain_inlined(value);", "rb_yield(value);"],
                   (frames.map { |frame| File.readlines(frame.file)[frame.line - 1].split.last })
    end
  end

  def test_functions_without_symbols_go_by_their_start_and_keep_the_build_id
    profile = record_native(start_scenes(Rubies.default, "nest", extension: chain("stripped")), seconds: 0.2)
    starts = listing.scan(/: 0*(\h+) +\d+ FUNC .* (chain_\w+)$/).to_h { |start, name| [name, "chain.so+0x#{start}"] }
    build_id = listing[/Build ID: (\h+)/, 1]

    assert_chain ["Object#scene_nest", *nest(3).map { |name| starts.fetch(name, name) }], profile
    assert_equal [build_id], profile.frames.select { _1[:library] == chain("stripped") }.map(&:build_id).uniq
    rbpf!("report", "-o", "profile.pb.gz")

    assert_includes Zlib.gunzip(File.binread(tmp("profile.pb.gz"))), build_id
  end

  def test_a_library_loaded_where_another_was_has_its_own_frames
    plugins = %w[first second].map { |name| built("#{name}.so") }
    _, child = record("--", workload(Rubies["system"], "native/plugins.rb", *plugins))
    profile = report(frames: "mixed")

    assert child.stdout.lines.each_cons(2).any? { |a, b| a == b }, "the libraries were to share an address"
    %w[first second].each do |name|
      assert_empty profile.where("#{name}_plugin") { |stack| !stack.include?("Object##{name}") }
      whole = profile.samples("#{name}_plugin") { |stack| stack.names.join(";").match?(THROUGH_FFI) }

      assert_operator whole, :>, 0.5 * profile.samples("Object##{name}")
    end
  end

  def test_a_library_cut_off_after_its_segments_is_still_unwound
    bytes = File.binread(chain)
    profile = record_native(start_scenes(Rubies.default, "nest", extension: write("chain.so", bytes[0, section(".comment").first])))

    assert_unwound profile
    assert_equal 11, profile.stacks.max_by(&:samples).names.grep(/^chain\.so\+0x/).size - 1
  end

  # The walk resumes from Ruby's jump buffers, which these fill in every way: by the compiler's builtin, by that under
  # -fcf-protection, by glibc's setjmp and by musl's.
  each_ruby("a library with a scrambled eh_frame costs only its own frames",
            Rubies.named("system", "2.7", "3.4", "source-shared", "debian-13", "source-musl")) do |ruby|
    bytes = File.binread(chain)
    offset, size = section(".eh_frame")
    bytes[offset, size] = Random.new(1).bytes(size)
    profile = record_native(start_scenes(ruby, "nest", extension: write("chain.so", bytes)), seconds: 0.2)
    level = ["Object#nest", "Chain.outer", GAP, "chain_inner", "block in Object#nest"]
    leaf = ARM64 ? [GAP, "Chain.spin", "chain_spin"] : ["Chain.spin", GAP] # There x30 tells a leaf's caller.

    assert_chain ["Object#scene_nest", *(level * 3), "Object#nest", "Chain.relay", *leaf, "chain_burn"], profile
    # musl has no rules for the code that calls main.
    root = ruby.name == "source-musl" ? /\A#{Regexp.escape(GAP)};.*;main;/ : /\A(_start|ruby[\d.]*\+0x\h+);/
    report(frames: "all").where("chain_burn").each { |stack| assert_match root, stack.names.join(";") }
    assert_operator profile.counters.reasons.fetch("native_no_rule"), :>=, profile.samples("chain_burn")
  end

  def test_forked_children_are_unwound_from_their_first_sample
    parent = start_workload(Rubies.default, write("forks.rb", <<~RUBY))
      require #{chain.inspect}
      puts "ready"
      $stdout.flush
      loop { Process.wait(fork { Chain.relay(3_000_000) and exit! }) }
    RUBY
    profile = record_native(parent, seconds: 0.03)

    assert_operator profile.where("chain_burn").map { _1.process.pid }.uniq.size, :>, 3
    assert_chain %w[Chain.relay chain_relay Chain.spin chain_spin chain_burn], profile
    assert_unwound profile
  end

  private

  # What readelf says of the extension.
  def listing = File.read(built("plain/chain.txt"))

  # The offset and size of one of the extension's sections.
  def section(name)
    listing.match(/ #{name} +\w+ +\h+ (\h+) (\h+)/).captures.map(&:hex)
  end
end
