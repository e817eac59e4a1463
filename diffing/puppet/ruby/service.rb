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
        # No newline: fleetdiff may stop reading at the last brace, and an unread byte resets the connection.
        socket.write(JSON.generate(request))
        JSON.parse(socket.read)
      ensure
        socket&.close
        @asking = false
      end
    end
  end
end
