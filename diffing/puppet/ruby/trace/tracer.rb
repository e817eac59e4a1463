# frozen_string_literal: true

module Fleetdiff
  # Listens for what a compile uses. Reads would not do: a warm Puppet reads most files only once.
  module Tracer
    MISSING_HOOKS = []

    class << self
      attr_reader :uses

      def record(environment)
        @uses = Uses.new(environment)
        yield
      ensure
        finish
        Fleetdiff.answer['trace'] = @uses.to_h
        @uses = nil
      end

      # Calls listener with the arguments of each call of a method, on that method's object.
      def before(path, name, &listener)
        around(path, name) do
          define_method(name) do |*arguments, &block|
            instance_exec(*arguments, &listener) if Tracer.uses
            super(*arguments, &block)
          end
          ruby2_keywords(name)
        end
      end

      # A path that ends in a dot names the class itself, and not its instances.
      def around(path, name, &definition)
        owner = Object.const_get(path.delete_suffix('.'))
        owner = owner.singleton_class if path.end_with?('.')
        owner.instance_method(name)
        owner.prepend(Module.new(&definition))
      rescue NameError
        MISSING_HOOKS << "#{path.end_with?('.') ? path : "#{path}#"}#{name}"
      end

      private

      def finish
        Fleetdiff.answer['sources']&.each_value { |paths| paths.each { |path| @uses.add(:folder, path) } }
        Fleetdiff.answer.dig('catalog', 'resources')&.each { |resource| @uses.resource_type(resource['type']) }
        Reads.finish(@uses)
        Memory.recall(@uses)
        Warnings.finish(@uses)
        return if MISSING_HOOKS.empty?

        Fleetdiff.note("Puppet #{Puppet.version} lacks `#{MISSING_HOOKS.first}`, which fleetdiff traces with, " \
                       'so every change selects every host.')
        @uses.add(:everything, 'hook')
      end
    end

    before('Puppet::Resource::Type', :evaluate_code) { Tracer.uses.definition(self) }
    before('Puppet::Parser::Compiler', :evaluate_ast_node) { Tracer.uses.node_names.merge(node.names.map(&:to_s)) }

    around('Puppet::Resource::TypeCollection', :find_or_load) do
      def find_or_load(name, type)
        found = super
      ensure
        Tracer.uses&.manifest(name, found&.file)
      end
    end

    around('Puppet::Pops::Loader::Loader', :load) do
      def load(type, name)
        Tracer.uses&.named(type, name.to_s)
        found = super
        if found && type == :function
          Tracer.uses&.function(name.to_s) { load_typed(Puppet::Pops::Loader::TypedName.new(type, name.to_s))&.origin }
        end
        found
      end
    end

    before('Puppet::Parser::Files.', :find_template) { |name| Tracer.uses.module_file('templates', name) }
    before('Puppet::Parser::Files.', :find_file) { |name| Tracer.uses.module_file('files', name) }
  end
end

%w[uses memory reads programs watched hiera variables].each { |name| require_relative name }
