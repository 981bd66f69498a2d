# frozen_string_literal: true

# Stand-ins that have the frameworks' markers and nothing else, for tests of how those are read.
module ActionController
  class Metal
    def dispatch(name, request, _response)
      send(name, request)
    end
  end
end

module ActiveJob
  module Execution
    def perform_now
      perform
    end
  end
end

module ActiveRecord
  module ConnectionAdapters
    class AbstractAdapter
      def log(_sql)
        yield
      end
    end
  end
end

module Minitest
  class Test
    def initialize(name)
      @NAME = name # rubocop:disable Naming/VariableName
    end

    def run
      send(@NAME)
    end
  end
end

def request(controller, action)
  controller.new.dispatch(action.to_s, Object.new, nil)
end

def query(sql, &block)
  ActiveRecord::ConnectionAdapters::AbstractAdapter.new.log(sql, &block)
end
