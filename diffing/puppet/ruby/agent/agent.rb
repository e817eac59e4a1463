# frozen_string_literal: true

require_relative 'stand_in'
require_relative 'instances'
require_relative 'graph'

module Fleetdiff
  # Finds what would make the host's agent refuse a catalog that compiles.
  module Agent
    MOST_FAULTS = 500

    class << self
      # The host's facts, while its catalog is being checked.
      attr_reader :checking

      def check(catalog, resources, facts)
        types = native_types(resources, facts)
        @checking = facts
        instances = resources.map do |resource|
          type = types[resource.type]
          next unless type

          instance = Instances.of(type, resource)
          report_value(instance.error, resource) if instance.error
          instance
        end
        Graph.new(catalog, resources, instances).cycles.each { |cycle| report_cycle(cycle) }
      rescue StandardError, ScriptError => e # the catalog did compile
        Fleetdiff.note("What the agent would refuse was not all checked, since the check failed with #{e.class}.")
      ensure
        @checking = nil
      end

      # Answers Facter from the host's facts.
      def fact(name)
        Instances.used_facts = true
        value = name.split('.').reduce(checking) { |facts, key| facts[key] if facts.is_a?(Hash) }
        StandIn.guessed = true if value.nil?
        value
      end

      def fault(message, *resources)
        places = resources.select(&:file).map { |one| { 'file' => Fleetdiff.text(one.file), 'line' => one.line.to_i } }
        fault = { 'message' => Fleetdiff.text(message), 'places' => places }
        Fleetdiff.answer['faults'] << fault if Fleetdiff.answer['faults'].length < MOST_FAULTS
        fault
      end

      private

      # Puppet's types judge paths by the machine that they run on, so they cannot speak for Windows.
      def native_types(resources, facts)
        family = facts['os']['family'] if facts['os'].is_a?(Hash)
        return {} if [family, facts['osfamily'], facts['kernel']].any? { |name| name.to_s.casecmp?('windows') }

        resources.uniq(&:type).reject { |resource| Graph.container?(resource) }.to_h do |resource|
          [resource.type, Puppet::Type.type(resource.type.downcase.to_sym)]
        end
      end

      # A provider may be in a module that could not be installed.
      def report_value(message, resource)
        fault(message, resource).store('no_module', message.start_with?('Parameter provider failed'))
      end

      def report_cycle(resources)
        names = (resources + resources.take(1)).map { |resource| "`#{resource.ref}`" }
        fault("Found a dependency cycle: #{names.join(' => ')}", *resources)
      end
    end
  end
end
