# frozen_string_literal: true

require_relative "oracle"
require "minitest"
require "minitest/spec"
require "minitest/test"

class OrderTest < Minitest::Test
  def setup
    work(0.05)
  end

  def teardown
    work(0.05)
  end

  def test_total
    assert work(0.1)
  end

  define_method(:test_refund) { assert work(0.15) }
end

describe "An order" do
  before { work(0.1) }

  describe "when empty" do
    it("is free") { assert work(0.1) }
  end
end

class OracleReporter < Minitest::AbstractReporter
  def record(result)
    Oracle.note(:test, "#{result.class_name}##{result.name}", result.time)
  end
end

def Minitest.plugin_oracle_init(_options)
  reporter << OracleReporter.new
end

Minitest.extensions << "oracle"
Oracle.start
exit Minitest.run
