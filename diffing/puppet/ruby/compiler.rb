# frozen_string_literal: true

require 'puppet/indirector/catalog/compiler'
require_relative 'host_facts'

module Fleetdiff
  # Hands Puppet's compiler the request's node, and looks at the catalog that comes back.
  module Compiler
    def find(request)
      node, trusted = Compiler.node(request.environment)
      node.add_server_facts(@server_facts || {})
      request.options[:use_node] = node
      catalog = Warnings.collect { Puppet.override(trusted_information: trusted) { super } }
      Compiler.inspect_catalog(catalog, node)
      catalog
    rescue HostFacts::Unreadable => e
      host = Fleetdiff.request['host']
      Fleetdiff.answer['failure'] = "the facts of #{host} cannot be read: #{Fleetdiff.text(e.message)}"
      raise
    rescue StandardError, ScriptError, SystemStackError => e
      Fleetdiff.answer['error'] = Fleetdiff.text(e.message)
      raise
    end

    class << self
      def node(environment)
        name, values = HostFacts.read(Fleetdiff.request)
        Fleetdiff.answer['certname'] = Fleetdiff.text(name)
        trusted = trusted_information(name, values.delete('trusted'))
        classified = Puppet::Util::Yaml.safe_load(Fleetdiff.request['enc'] || '', [Symbol]) || {}
        classes, parameters = classified.transform_keys(&:to_s).values_at('classes', 'parameters')
        node = Puppet::Node.new(name, classes: classes, parameters: parameters, environment: environment)
        node.fact_merge(Puppet::Node::Facts.new(name, values))
        [node, trusted]
      end

      def trusted_information(name, saved)
        Fleetdiff.answer['no_certificate'] = !saved.is_a?(Hash)
        saved = {} unless saved.is_a?(Hash)
        Puppet::Context::TrustedInformation.new(saved['authenticated'] || 'local', saved['certname'] || name,
                                                saved['extensions'] || {}, saved['external'] || {})
      end

      def inspect_catalog(catalog, node)
        environment = node.environment
        applied = catalog.resources.reject(&:virtual?)
        Puppet.override(current_environment: environment, loaders: environment.loaders, rich_data: true) do
          # An agent never sees what it exports, but other hosts do.
          exported = catalog.resources.select(&:exported?).map(&:to_data_hash)
          Fleetdiff.answer['exported'] = { 'resources' => encodable(exported) }
          Fleetdiff.answer['stored'] = PuppetDb::Stored.parameters(catalog)
          PuppetDb::Stored.check_relationships(catalog) if Puppet[:storeconfigs]
          Agent.check(catalog, applied, node.facts.values)
        end
        Fleetdiff.answer['served'], Fleetdiff.answer['sources'] = Sources.resolve(applied, environment)
      end

      # Keeps text that is not UTF-8 from failing the whole catalog.
      def encodable(value)
        case value
        when String then value.valid_encoding? ? value : Fleetdiff.binary(value)
        when Array then value.map { |item| encodable(item) }
        when Hash then value.transform_values { |item| encodable(item) }
        when Float then value.finite? ? value : value.to_s
        else value
        end
      end
    end
  end
  Puppet::Resource::Catalog::Compiler.prepend(Compiler)

  # The catalog as data that JSON can hold.
  module Encodable
    def to_data_hash
      super.tap do |data|
        data['resources'].each { |resource| resource['parameters'] &&= Compiler.encodable(resource['parameters']) }
      end
    end
  end
  Puppet::Resource::Catalog.prepend(Encodable)
end
