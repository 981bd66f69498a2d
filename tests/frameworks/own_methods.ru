# frozen_string_literal: true

# tests/rails_app with more endpoints. Each runs methods and a query that have its name, in its
# action and in its view, so that a sample's stack says what its context must be.

require_relative "../rails_app/config/environment"

CONTROLLERS = %w[red green blue].freeze
ACTIONS = %w[index show].freeze

CONTROLLERS.each do |name|
  controller = Object.const_set("#{name.capitalize}Controller", Class.new(ActionController::Base))
  ACTIONS.each do |action|
    own = "own_#{name}_#{action}"
    Object.class_eval <<~RUBY, __FILE__, __LINE__ + 1
      def #{own}
        1000.times { |number| number.to_s * 2 }
        Thread.pass
        Post.with_connection { it.select_value("SELECT SUM(id + \#{rand(9)}) AS #{own} FROM comments") }
      end
    RUBY
    controller.class_eval <<~RUBY, __FILE__, __LINE__ + 1
      def #{action}
        10.times { #{own} }
        render inline: "<% 10.times { #{own} } %>"
      end
    RUBY
  end
end

Rails.application.routes.draw { CONTROLLERS.product(ACTIONS) { |name, action| get "#{name}/#{action}" => "#{name}##{action}" } }

run Rails.application
