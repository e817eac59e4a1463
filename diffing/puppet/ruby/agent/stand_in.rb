# frozen_string_literal: true

module Fleetdiff
  module Agent
    # Takes the place of whichever provider the host would choose. It has every
    # feature, so that a value is only refused if no provider could take it.
    class StandIn
      # Answers what was not foreseen, and says that it guessed.
      module Guesses
        def satisfies?(*)
          true
        end
        alias feature? satisfies?
        alias supports_parameter? satisfies?
        alias declared_feature? satisfies?

        def method_missing(name, *)
          return super if name.start_with?('to_')

          StandIn.guessed = true
          name.end_with?('?') || nil
        end

        def respond_to_missing?(*)
          false
        end
      end
      include Guesses
      extend Guesses

      class << self
        attr_accessor :guessed
      end

      def initialize(instance, name)
        @instance = instance
        @name = name
      end

      # Only the default provider of exec insists on a full path.
      def validatecmd(command)
        return unless [nil, 'posix'].include?(@name)

        require 'puppet/provider/exec'
        Puppet::Provider::Exec.new(@instance).validatecmd(command)
      end
    end
  end
end
