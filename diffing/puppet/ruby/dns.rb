# frozen_string_literal: true

require 'resolv'

module Fleetdiff
  # Has fleetdiff answer what Ruby code asks of DNS, from the settings or from a real resolver.
  module Dns
    # The questions that a real resolver answered. Code may remember those, so they count for every later host.
    LIVE = Set.new

    class << self
      # Returns the data of a name's records as text, or nil if the code has the network and must ask by itself.
      def ask(type, name)
        name = name.to_s.downcase.chomp('.')
        reply = Service.ask('dns' => "#{type} #{name}")
        return failed(reply['error']) if reply['error']

        LIVE << "#{type} #{name}" if reply['live']
        return reply['records'] || [] if reply['known']
        return if SETUP['network']

        Fleetdiff.note('The code asks DNS, and got no answer. Give fixed ones under `puppet.dns`, or grant real ones.')
        []
      rescue SystemCallError, IOError, JSON::JSONError => e
        failed("asking fleetdiff for a DNS answer: #{e.message}")
      end

      def resource(type_class, type, data)
        fields = data.split
        name = ->(text) { Resolv::DNS::Name.create("#{text.chomp('.')}.") }
        case type
        when 'A', 'AAAA', 'TXT' then type_class.new(data)
        when 'MX' then type_class.new(fields[0].to_i, name.call(fields[1]))
        when 'SRV' then type_class.new(*fields.take(3).map(&:to_i), name.call(fields[3]))
        else type_class.new(name.call(data))
        end
      end

      # Returns nil for what needs no DNS.
      def addresses(name)
        return unless name.is_a?(String) && name.match?(/[a-z]/i) && !name.match?(/:|\Alocalhost\z|\Afleetdiff\z/)

        found = %w[A AAAA].map { |type| ask(type, name) }
        found.flatten.compact if found.any?
      end

      private

      # The code may swallow the error and remember that, so neither this compile nor this process can be trusted.
      def failed(message)
        Fleetdiff.answer['failure'] = Fleetdiff.text(message)
        Warm.spoiled = true if defined?(Warm)
        raise Resolv::ResolvError, message
      end
    end

    # All of Resolv::DNS's questions come through here.
    module Resolver
      def each_resource(name, type_class)
        type = type_class.name[/\w+\z/]
        records = Dns.ask(type, name)
        records ? records.each { |data| yield Dns.resource(type_class, type, data) } : super
      end

      # Resolv leaves IPv6 out on a machine that has no such address, and this one is not the server.
      def use_ipv6?
        true
      end
    end
    Resolv::DNS.prepend(Resolver)

    # The system's resolver is handed each address in place of the name.
    { Addrinfo => %i[getaddrinfo ip], Socket => %i[getaddrinfo], IPSocket => %i[getaddress] }.each do |owner, names|
      hooks = Module.new
      names.each do |method|
        hooks.define_method(method) do |name, *rest|
          addresses = Dns.addresses(name)
          next super(name, *rest) unless addresses

          found = addresses.filter_map do |address|
            super(address, *rest)
          rescue SocketError # an address of another family than was asked for
            nil
          end
          raise SocketError, 'getaddrinfo: Name or service not known' if found.empty?

          method == :getaddrinfo ? found.flatten(1) : found.first
        end
        hooks.send(:ruby2_keywords, method)
      end
      owner.singleton_class.prepend(hooks)
    end
  end
end
