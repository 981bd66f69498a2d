# frozen_string_literal: true

require_relative "oracle"

RSpec.configure do |config|
  config.before(:suite) { Oracle.start }
  config.after(:suite) do
    RSpec.world.all_examples.each do |example|
      Oracle.note(:test, example.location.delete_prefix("./"), example.execution_result.run_time)
    end
  end
end

RSpec.describe "Orders" do
  around { |example| work(0.05) && example.run }
  before { work(0.05) }
  after { work(0.05) }

  it("are added up") { work(0.1) }

  context "when empty" do
    it("are free") { work(0.15) }
  end
end
