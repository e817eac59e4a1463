# frozen_string_literal: true

require 'yaml'
require 'puppet/indirector/catalog/compiler'

module Fleetdiff
  # Facts that cannot be read say nothing about the change.
  class BadFacts < StandardError; end

  # Hands Puppet's compiler the request's node, and looks at the catalog that comes back.
  module Compiler
    def find(request)
      node, trusted = Compiler.node(request.environment)
      node.add_server_facts(@server_facts || {})
      request.options[:use_node] = node
      catalog = Puppet.override(trusted_information: trusted) { super }
      Compiler.inspect_catalog(catalog, node.environment)
      catalog
    rescue BadFacts => e
      Fleetdiff.answer['failure'] = Fleetdiff.text(e.message)
      raise
    rescue StandardError, ScriptError, SystemStackError => e
      Fleetdiff.answer['error'] = Fleetdiff.text(e.message)
      raise
    end

    class << self
      def node(environment)
        name, values = facts(Fleetdiff.request['host'], Fleetdiff.request['facts'])
        certificate = values.delete('trusted')
        certificate = {} unless certificate.is_a?(Hash)
        # An agent adds these, and Facter does not.
        values['clientcert'] ||= name
        values['clientversion'] ||= values['puppetversion'] || Puppet.version
        classified = Puppet::Util::Yaml.safe_load(Fleetdiff.request['enc'] || '', [Symbol]) || {}
        classified = classified.transform_keys(&:to_s)
        if (classified['environment'] || environment.name).to_s != environment.name.to_s
          Fleetdiff.note("The ENC puts these hosts in the environment `#{classified['environment']}`; they were compiled with this code all the same.")
        end
        node = Puppet::Node.new(name, classes: classified['classes'], parameters: classified['parameters'], environment: environment)
        node.fact_merge(Puppet::Node::Facts.new(name, values))
        [node, Puppet::Context::TrustedInformation.new(certificate['authenticated'] || 'local', name, certificate['extensions'] || {})]
      end

      def inspect_catalog(catalog, environment)
        Puppet.override(current_environment: environment, loaders: environment.loaders, rich_data: true) do
          # An agent never sees what it exports, but other hosts do.
          exported = catalog.resources.select(&:exported?).map(&:to_data_hash)
          Fleetdiff.answer['exported'] = { 'resources' => encodable(exported) }
        end
        Fleetdiff.answer['served'], Fleetdiff.answer['sources'] = Sources.resolve(catalog.resources.reject(&:virtual?), environment)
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

      private

      # Takes Puppet's own files, with a name and values, and Facter's bare output.
      def facts(host, text)
        data = parse(text)
        raise BadFacts, 'they must be a map of names to values' unless data.is_a?(Hash)

        wrapped = data['values'].is_a?(Hash) && (data.key?('name') || data.key?('certname'))
        wrapped ? [(data['name'] || data['certname']).to_s, data['values']] : [host, data]
      rescue Psych::SyntaxError => e
        raise BadFacts, e.message.delete_prefix('(<unknown>): ')
      rescue Psych::Exception # its message quotes a value
        raise BadFacts, 'they hold a YAML tag or alias that cannot be read; quote a value that starts with ! or *'
      end

      def parse(text)
        JSON.parse(text)
      rescue JSON::ParserError
        YAML.safe_load(text.sub(%r{!ruby/object:Puppet::Node::Facts}, ''), permitted_classes: [Symbol, Time, Date], aliases: true)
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
