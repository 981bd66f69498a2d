# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/profile_file"

class AnnotateTest < E2ETest
  SOURCE = <<~RUBY
    class Cart
      def total
        items = load
        items.sum { |item| item.price }
      end

      def load
        read_items
      end
    end
  RUBY

  def test_hottest_method_first_with_its_blocks
    profile_of(write("app/cart.rb", SOURCE))

    assert_equal ["Cart#total app/cart.rb:2", "self 70.0% (70.0 ms), total 100.0% (100 ms)", "Self Total Line",
                  "2 | def total", "30.0% 30.0 ms 3 | items = load",
                  "70.0% 70.0 ms 70.0% 70.0 ms 4~| items.sum { |item| item.price }", "5 | end", "",
                  "Cart#load app/cart.rb:7"], annotate[2, 9]
    assert_empty annotate("--method", "load").grep(/Cart#total/)
    assert_match(/no sampled method/, rbpf("annotate", "--method", "absent").stderr)
  end

  def test_a_real_recording
    script = write("hot.rb", "def work\n  a = 1\n  a += 1 while a < 20_000_000\n  a\nend\nwork\n")
    record("--", Rubies.default.command(script))
    share = annotate("--method", "work").grep(/ 3 \| a \+= 1 while/).first

    assert_operator Float(share[/[\d.]+/]), :>, 30
  end

  def test_missing_and_moved_source
    profile_of("/nowhere/releases/7/app/cart.rb")
    write("checkout/app/cart.rb", SOURCE.gsub("\n", "\r\n"))
    write("checkout/cart.rb", "# another file of that name\n" * 9)

    assert_includes annotate, "30.0% 30.0 ms 3 |"
    assert_match(/No such file.*--source-dir/, annotate.join)
    assert_includes annotate("--source-dir", "checkout"), "30.0% 30.0 ms 3 | items = load"
    assert_equal 1, rbpf("annotate", "--source-dir", "absent").status
  end

  def test_source_that_cannot_be_read_is_not_replaced_by_another_of_its_name
    profile_of("/nowhere/app/cart.rb")
    File.truncate(write("checkout/app/cart.rb", SOURCE), 17 << 20)
    write("checkout/cart.rb", "# another file of that name\n" * 9)
    output = annotate("--source-dir", "checkout").join

    assert_match(%r{checkout/app/cart.rb is larger than the limit}, output)
    refute_match(/another file/, output)
  end

  def test_time_without_a_line_is_stated
    method = { name: "Cart#total", file: write("cart.rb", SOURCE) }
    ProfileFile.new.sample([method], count: 2).sample([{ **method, line: 3 }]).save(tmp("profile.rbpf"))

    assert_equal "(20.0 ms of its self time has no line number)", annotate.last
  end

  def test_a_file_is_read_once_for_all_its_methods
    file = write("many.rb", (1..50).map { "class C#{_1}\n  def call\n    work#{_1}\n  end\nend\n" }.join)
    (1..50).reduce(ProfileFile.new) { |all, n| all.sample([{ name: "C#{n}#call", file:, first_line: (5 * n) - 3, line: (5 * n) - 2 }]) }
           .save(tmp("profile.rbpf"))
    output = execute(need_tool("strace"), "-o", "calls", "-e", "trace=openat", Paths::RBPF, "annotate", "-n", 0,
                     env: { "LSAN_OPTIONS" => "detect_leaks=0" }).check.stdout

    assert_equal 1, File.readlines(tmp("calls")).grep(/many.rb/).size
    assert_equal 50, output.scan(/^C(\d+)#call(?:.*\n){3,4}.*\|   def call\n.*\|     work\1\n.*\|   end$/).size
  end

  def test_changed_source
    path = write("app/cart.rb", SOURCE)
    profile_of(path, start: Time.now.to_i - 60)

    assert_match(/may have changed/, annotate.join)
    File.write(path, "# two more\n# lines\n#{SOURCE}")

    assert_match(/moved from line 2 to line 4/, annotate.join)
    assert_includes annotate, "30.0% 30.0 ms 5 | items = load"
    File.write(path, "\n")

    assert_match(/it is shorter/, annotate.join)
  end

  def test_collapsed_stacks_with_lines
    write("stacks", "total - #{write('cart.rb', SOURCE)}:3 7\n")

    assert_includes annotate("stacks"), "100.0% 7 100.0% 7 3 | items = load"
    assert_match(/names no Ruby source file/, rbpf("annotate", write("bare", "a;b 1\n")).stderr)
  end

  def test_source_stays_text_and_only_regular_files_are_read
    profile_of(write("cart.rb", SOURCE.sub("= load", "= \e[2J\xFF".b)))

    assert_includes annotate, '30.0% 30.0 ms 3 | items = \x1B[2J\xFF'
    File.mkfifo(tmp("pipe.rb"))
    profile_of(tmp("pipe.rb"))

    assert_match(/not a regular file/, annotate.join)
  end

  def test_under_sudo_only_what_the_user_may_read
    need_root
    File.chmod(0o755, tmp)
    path = write("cart.rb", SOURCE)
    File.chmod(0o600, profile_of(path))
    sudo = { env: { "SUDO_UID" => "65534", "SUDO_GID" => "65534" } }

    assert_match(/items = load/, annotate(**sudo).join)
    File.chmod(0o640, path)
    output = annotate(**sudo).join

    refute_match(/items/, output)
    assert_match(/Permission denied/, output)
  end

  private

  def profile_of(file, start: Time.now.to_i + 60)
    total = { name: "Cart#total", file:, first_line: 2 }
    block = { name: "block in Cart#total", file:, first_line: 4, line: 4, flag: :jit }
    ProfileFile.new(start:)
               .sample([{ **total, line: 4 }, { name: "Array#sum", kind: "cfunc", file:, line: 4 }, block], count: 5)
               .sample([{ **total, line: 4 }, { name: "Array#sum", kind: "cfunc", file:, line: 4 }], count: 2)
               .sample([{ **total, line: 3 }, { name: "Cart#load", file:, first_line: 7, line: 8 }], count: 3)
               .save(tmp("profile.rbpf"))
  end

  def annotate(...) = rbpf!("annotate", ...).stdout.lines.map { |line| line.split.join(" ") }
end
