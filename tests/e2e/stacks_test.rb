# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# Deep stacks, lines, and names that must outlive the collector.
class StacksTest < E2ETest
  include Scripts

  EVERY_KIND_OF_VM = Rubies.packaged + Rubies.jitted

  DEEP = <<~RUBY
    def dive(left, leaf)
      left.zero? ? send(leaf) : dive(left - 1, leaf)
    end
    def burn
      finish = cpu_time + 0.05
      while cpu_time < finish
        turns = 0
        turns += 1 while turns < 200_000
      end
    end
    %i[fits over far].each { |name| eval("def \#{name}; burn; end") }
    dive(4092, :fits)
    dive(4093, :over)
    dive(9500, :far)
  RUBY

  each_ruby("stacks are whole to 4096 frames and keep both ends beyond", EVERY_KIND_OF_VM) do |ruby|
    profile, = record_script(ruby, DEEP, "-r", 499, env: { "RUBY_THREAD_VM_STACK_SIZE" => "4000000" })
    burning = ->(name) { profile.where(name) { |stack| stack.names.last == "Object#burn" }.map(&:names).uniq }
    assert_equal [["<main>", *["Object#dive"] * 4093, "Object#fits", "Object#burn"]], burning["Object#fits"]
    %w[Object#over Object#far].each do |leaf|
      assert_equal [["<main>", *["Object#dive"] * 2047, "[truncated]", *["Object#dive"] * 2046, leaf, "Object#burn"]],
                   burning[leaf]
    end
    assert_equal profile.samples("[truncated]"), profile.counters.truncated
    assert_equal profile.counters.truncated, profile.counters.reasons["too_deep"]
  end

  each_ruby("300 nested C methods that yield", EVERY_KIND_OF_VM) do |ruby|
    profile, = record_script(ruby, <<~RUBY)
      def nest(left)
        left.zero? ? spin(0.03) : (1..1).each_with_index { nest(left - 1) }
      end
      settle
      nest(300)
    RUBY
    level = ["Object#nest", "Enumerable#each_with_index", "Range#each", "block in Object#nest"]
    whole = ["<main>", *level * 300, "Object#nest", "Object#spin"]
    assert_equal [whole], profile.where("Object#spin").map { |stack| stack.names.first(whole.size) }.uniq
  end

  # Rounds of one length could keep step with the ticks, which would then meet the same few lines.
  each_ruby("the hot line of a method gets its time", Rubies.packaged) do |ruby|
    profile, = record_script(ruby, <<~RUBY)
      def five
        i = 0; i += 1 while i < 500
        i = 0; i += 1 while i < 18_000
        i = 0; i += 1 while i < 500
        i = 0; i += 1 while i < 500
        i = 0; i += 1 while i < 500
      end
      repeat_for(0.5) { five; spin(rand * 0.0003) }
    RUBY
    own = profile.where { |stack| stack.names.last == "Object#five" }
    hot = own.select { |stack| stack.frames.last.line == 3 }
    assert_in_delta 0.9, hot.sum(&:samples).fdiv(own.sum(&:samples)), 0.1
    refute_empty own.map { |stack| stack.frames.last.line } & [2, 4, 5, 6]
  end

  each_ruby("the instructions that end a block have its line", Rubies.packaged) do |ruby|
    profile, = record_script(ruby, <<~RUBY, "-r", 4999)
      def nothing; end
      def turn; 10_000.times { nothing }; end
      repeat_for(0.3) { turn }
    RUBY
    assert_equal [2], profile.frames.select { |frame| frame.name == "block in Object#turn" }.map(&:line).uniq
  end

  each_ruby("a frame in JIT code has a line of its own method", Rubies.jitted) do |ruby|
    profile, = record_script(ruby, <<~RUBY, "-r", 4999)
      def first(n)
        n = n * 3 + 1
        n = (n ^ 5) & 0xffff
      end
      def second(n)
        n = n * 7 + 1
        n = (n ^ 9) & 0xffff
      end
      def both(n)
        i = 0
        n = second(first(n)) while (i += 1) < 1000
      end
      repeat_for(0.5) { both(1) }
    RUBY
    { "Object#first" => 1..4, "Object#second" => 5..8, "Object#both" => 9..12 }.each do |name, lines|
      seen = profile.frames.select { |frame| frame.name == name }.map(&:line)
      refute_empty seen, "#{name}\n#{profile}"
      assert seen.all?(lines), "#{name} at #{seen}"
    end
  end

  # Each round frees what the last one made, so that addresses are used again. Only the thread's name
  # and the leaf's say which round it is; every frame between them must agree.
  CHURN = <<~'RUBY'
    def spin_marked(round)
      Thread.current.name = round.to_s
      spin(0.003)
      Thread.current.name = nil
    end
    class Same; end
    settle
    40.times do |round|
      eval("class Made#{round}; def made_#{round}; yield; end; end", nil, "made_#{round}.rb")
      Same.class_eval("def same; yield; end", "same_#{round}.rb", round + 1)
      Object.const_set("Twin#{round}", Class.new { def twin; yield; end })
      block = eval("proc { spin_marked(round) }", binding, "block_#{round}.rb")
      2.times do
        Object.const_get("Made#{round}").new.send("made_#{round}") do
          Same.new.same { Object.const_get("Twin#{round}").new.twin(&block) }
        end
        (round % 5).times { GC.start(full_mark: false) }
        GC.compact if round.odd? && GC.respond_to?(:compact)
      end
      block = nil
      %w[Made Twin].each { |name| Object.send(:remove_const, "#{name}#{round}") }
      GC.start
    end
  RUBY

  each_ruby("names stay right through eval, redefinition, GC and compaction", EVERY_KIND_OF_VM) do |ruby|
    profile, = record_script(ruby, CHURN, "-r", 2999)
    marked = profile.where("Object#spin") { |stack| stack.thread.match?(/\A\d+\z/) }
    named = marked.reject { |stack| stack.include?("[unknown]") }
    assert_operator named.map(&:thread).uniq.size, :>=, 30, profile
    named.each do |stack|
      round = Integer(stack.thread)
      places = stack.frames.map { |frame| [frame.name, File.basename(frame.file), frame.line] }
      assert_includes places, ["Made#{round}#made_#{round}", "made_#{round}.rb", 1]
      assert_includes places, ["Same#same", "same_#{round}.rb", round + 1]
      assert_includes stack.names, "Twin#{round}#twin"
      assert_equal ["block_#{round}.rb"], places.map { |place| place[1] }.grep(/\Ablock_/)
    end
  end

  each_ruby("a stack is named while the collector moves its methods", Rubies.packaged.drop(2)) do |ruby|
    profile, = record_script(ruby, <<~'RUBY')
      settle
      20.times do |round|
        holes = Array.new(20_000) { Object.new }
        eval("def packing_#{round}; spin(0.003); yield; end")
        send("packing_#{round}") { holes = nil; GC.compact }
      end
    RUBY
    assert_operator profile.samples("GC.compact"), :>, 0
    assert_operator profile.share("[unknown]"), :<, 0.1, profile
    profile.where("GC.compact").each { |stack| assert_match(/packing_\d+|unknown/, stack.names.join) }
  end

  def test_odd_names_and_paths_are_valid_in_every_format
    legacy = write("legacy.rb", "# encoding: Shift_JIS\ndef 計算; yield; end\n計算 { hot }\n".encode("Shift_JIS"))
    odd_path = write("caf\xE9.rb".b, "load #{legacy.dump}\n")
    profile, = record_script(Rubies.default, <<~RUBY)
      def 🔥; turns = 0; turns += 1 while turns < 5_000_000; end
      def hot; Thread.current.name = "\\e[2J\\n"; 🔥; end
      load #{odd_path.b.dump}
    RUBY
    stack = profile.where("Object#🔥").first
    assert_includes stack.names, 'Object#\x8Cv\x8EZ'
    assert_includes stack.frames.map { |frame| File.basename(frame.file) }, 'caf\xE9.rb'
    [%w[--format text], %w[--by thread --limit 100], %w[--tree], %w[--format collapsed --lines]].each do |flags|
      text = rbpf!("report", "--frames", "ruby", *flags).stdout
      assert_predicate text, :valid_encoding?
      assert_includes text, "🔥"
      refute_includes text, "\e"
    end
    rbpf!("report", "-o", "odd.pb.gz")
    assert_includes execute(need_tool("go"), "tool", "pprof", "-raw", "odd.pb.gz").check.stdout, "Object#🔥"
  end
end
