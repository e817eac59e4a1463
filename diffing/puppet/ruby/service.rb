# frozen_string_literal: true

require 'socket'

module Fleetdiff
  # Asks fleetdiff for what cannot be done inside the sandbox.
  module Service
    class << self
      attr_reader :asking

      def ask(request)
        @asking = true
        socket = UNIXSocket.new(SETUP['service'])
        socket.puts(JSON.generate(request))
        JSON.parse(socket.read)
      ensure
        socket&.close
        @asking = false
      end
    end
  end
end
