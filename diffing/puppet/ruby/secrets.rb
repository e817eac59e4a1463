# frozen_string_literal: true

require 'date'
require 'yaml'

module Fleetdiff
  # Collects what must be hidden although the catalog does not mark it.
  module Secrets
    # Copies of shorter strings cannot be told from ordinary text.
    MIN_LENGTH = 8
    MAX_FILE_SIZE = 1 << 20
    # The text of private files that were read, and the values of those that hold data.
    # Code may remember one, so they count for every later host.
    FILES = {}
    DATA = {}
    DATA_FILE = %r{(?<!/metadata|/hiera)\.(?:ya?ml|json)\z}.freeze

    class << self
      # Set while Hiera asks a private level, of which only the values that it finds are hidden.
      attr_accessor :in_private_level

      # Returns those of the host in hand.
      def all
        add(DATA.values)
        (Fleetdiff.answer['secrets'] + FILES.values.compact).uniq
      end

      # Nothing tells which values code takes out of a file of data, so all are hidden.
      def opened(path)
        return unless path.start_with?('/') && private?(path = File.expand_path(path))

        unless FILES.key?(path)
          FILES[path] = nil # reading it comes back here
          content = File.binread(path, MAX_FILE_SIZE + 1).to_s
          FILES[path] = Fleetdiff.text(content) if content.bytesize <= MAX_FILE_SIZE
        end
        DATA[path] ||= parse(path) if FILES[path] && DATA_FILE.match?(path) && !in_private_level && evaluating?
      rescue SystemCallError, ArgumentError # the code meets the same error
        nil
      end

      def private?(path)
        return false if path.nil?

        Fleetdiff.below?(path, SETUP['linked']) ||
          (Fleetdiff.below?(path, SETUP['private']) && !Fleetdiff.below?(path, SETUP['public']))
      end

      def add(value)
        case value
        when String then Fleetdiff.answer['secrets'] << Fleetdiff.text(value) if value.bytesize >= MIN_LENGTH
        when Integer then add(value.to_s)
        when Array then value.each { |item| add(item) }
        when Hash then add(value.values)
        end
      end

      # The strings and numbers of a value that could be secrets, under their keys; fleetdiff judges the keys.
      def long_strings(value)
        case value
        when String then Fleetdiff.text(value) if value.bytesize >= MIN_LENGTH
        when Integer then value if value.to_s.size >= MIN_LENGTH
        when Array then value.filter_map { |item| long_strings(item) }
        when Hash then value.to_h { |key, item| [Fleetdiff.text(key.to_s), long_strings(item)] }.compact
        end
      end

      private

      # A file that is only served is hidden as a whole.
      def evaluating?
        caller_locations.any? { |frame| frame.path&.start_with?("#{PUPPET}/pops/") }
      end

      def parse(path)
        return JSON.parse(FILES[path]) if path.end_with?('.json')

        YAML.safe_load(FILES[path], permitted_classes: [Symbol, Time, Date], aliases: true)
      rescue JSON::JSONError, Psych::Exception
        []
      end
    end

    # A Sensitive value stays secret after a manifest unwraps it.
    module Marked
      def initialize(value)
        Secrets.add(value)
        super
      end
    end
    Puppet::Pops::Types::PSensitiveType::Sensitive.prepend(Marked)

    # The name of a Hiera key is lost once its value is in a template.
    module Lookups
      def lookup(key, *)
        super.tap do |value|
          strings = Secrets.long_strings(value)
          Fleetdiff.answer['lookups'][Fleetdiff.text(key)] = strings unless [nil, [], {}].include?(strings)
        end
      end
    end
    Puppet::Pops::Lookup::LookupAdapter.prepend(Lookups)

    # Hiera data from a private folder.
    module PrivateData
      def invoke_with_location(_invocation, location, *)
        outer = Secrets.in_private_level
        Secrets.in_private_level = Secrets.private?(location&.to_s)
        super.tap { |value| Secrets.add(value) if Secrets.in_private_level }
      ensure
        Secrets.in_private_level = outer
      end
    end

    # The variables of a class from a private folder.
    module PrivateClasses
      def evaluate_code(resource)
        super.tap do
          variables = Secrets.private?(file) && resource.scope.class_scope(self)&.to_hash(false)
          automatic = %w[title name module_name caller_module_name]
          Secrets.add(variables.reject { |name, _| automatic.include?(name) }) if variables
        end
      end
    end

    # Files from a private folder.
    module PrivateFiles
      def self.hooks(*names)
        Module.new do
          names.each do |name|
            define_method(name) do |path, *rest, &block|
              Secrets.opened(path.to_s)
              super(path, *rest, &block)
            end
            ruby2_keywords(name)
          end
        end
      end
    end

    unless SETUP['private'].empty?
      %w[DataHash LookupKey DataDig].each do |kind|
        Puppet::Pops::Lookup.const_get("#{kind}FunctionProvider").prepend(PrivateData)
      end
      Puppet::Resource::Type.prepend(PrivateClasses)
      IO.singleton_class.prepend(PrivateFiles.hooks(:read, :binread, :readlines, :foreach))
      File.prepend(PrivateFiles.hooks(:initialize))
    end
  end
end
