# frozen_string_literal: true

require 'date'
require 'yaml'
require_relative 'legacy_facts'

module Fleetdiff
  # Turns saved facts into those that the host's agent sends.
  module HostFacts
    # Facts that cannot be read say nothing about the change.
    class Unreadable < StandardError; end

    # What the making of every node looks at.
    ALWAYS_READ = %w[trusted clientcert clientversion puppetversion].freeze

    class << self
      # Returns the host's name and its facts.
      def read(request)
        name, values = unwrap(request['host'], request['facts'])
        name, values = lend(values, request['host']) if request['borrowed']
        # An agent adds these, and Facter does not.
        values['clientcert'] ||= name
        values['clientversion'] ||= values['puppetversion'] || Puppet.version
        values = LegacyFacts.of(values).merge(values) if values['clientversion'].to_s.to_i < 8
        @names = values.keys.map(&:to_s)
        [name, values]
      end

      # Returns the saved facts that variables of these names come from, or would. A template spells "a-b" as a_b.
      def sources(variables)
        spelled = (@names || []).grep(/\W/).select { |name| variables.include?(name.gsub(/\W/, '_')) }
        (ALWAYS_READ + variables + spelled + variables.filter_map { |name| LegacyFacts.source(name) }).uniq
      end

      private

      # Gives another host's facts the new host's name.
      def lend(values, name)
        hostname, domain = name.split('.', 2)
        domain ||= values['domain'] || (values['networking']['domain'] if values['networking'].is_a?(Hash))
        names = { 'hostname' => hostname, 'domain' => domain, 'fqdn' => [hostname, domain].compact.join('.') }.compact
        values = values.merge(names.slice(*values.keys), 'clientcert' => name)
        values['networking'] = values['networking'].merge(names) if values['networking'].is_a?(Hash)
        values['trusted'] = values['trusted'].merge('certname' => name) if values['trusted'].is_a?(Hash)
        [name, values]
      end

      # Takes Puppet's own files, with a name and values, and Facter's bare output.
      def unwrap(host, text)
        data = parse(text)
        raise Unreadable, 'they must be a map of names to values' unless data.is_a?(Hash)

        wrapped = data['values'].is_a?(Hash) && (data.key?('name') || data.key?('certname'))
        wrapped ? [(data['name'] || data['certname']).to_s, data['values']] : [host, data]
      rescue Psych::SyntaxError => e
        raise Unreadable, e.message.delete_prefix('(<unknown>): ')
      rescue Psych::Exception # its message quotes a value
        raise Unreadable, 'they hold a YAML tag or alias that cannot be read; quote a value that starts with ! or *'
      end

      def parse(text)
        JSON.parse(text)
      rescue JSON::ParserError
        untagged = text.sub(%r{!ruby/object:Puppet::Node::Facts}, '')
        YAML.safe_load(untagged, permitted_classes: [Symbol, Time, Date], aliases: true)
      end
    end
  end
end
