# frozen_string_literal: true

# Runs the tests of web/test in the test's folder.
module NodeTests
  WEB = "#{Paths::ROOT}/web".freeze

  def node = need("web/node_modules", File.directory?("#{WEB}/node_modules")) && need_tool("node")

  def assert_node_tests_pass(name, browser: nil)
    env = browser ? { "RBPF_BROWSER" => browser, "RBPF_BROWSER_PATH" => need_tool(browser) } : {}
    # As root, Firefox refuses to run in another user's home or session.
    env.update("RBPF" => Paths::RBPF, "HOME" => tmp, "XDG_RUNTIME_DIR" => nil, "XAUTHORITY" => nil)
    child = execute(node, "--test-reporter=tap", "#{WEB}/test/#{name}.test.js", env:, timeout: 600)

    assert_predicate child, :success?, child.stdout.scan(/^ *not ok.*?^ *\.\.\.$/m).join("\n") + child.stderr
    assert_match(/^# tests ([1-9]\d*)$.*^# pass \1$/m, child.stdout)
  end
end
