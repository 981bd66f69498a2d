# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/node_tests"
require_relative "../support/pages"

# The page in browsers. page_content_test.rb has what rbpf puts into it.
class PageTest < E2ETest
  include NodeTests
  include Pages

  parallelize_me!

  %w[chromium firefox-esr].each do |browser|
    define_method("test_in_#{browser.delete_suffix('-esr')}") do
      make_pages

      assert_node_tests_pass "page", browser:
    end
  end

  def test_its_sums_on_random_stacks = assert_node_tests_pass("model")
end
