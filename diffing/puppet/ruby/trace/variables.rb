# frozen_string_literal: true

module Fleetdiff
  # Traces which facts a compile reads or looks for, as variables or as keys of $facts.
  module Variables
    LISTENER = ->(key) { read(key) }
    # Ways for a template to get at variables that it does not name.
    BY_REFLECTION = /instance_variable|\bbinding\b|eval\b|\bself\b/n.freeze
    # The variables that each template names.
    IN_TEMPLATE = {}

    class << self
      attr_accessor :top_scope, :binding_template

      def read(name)
        Tracer.uses&.add(:facts, name)
      end

      def set?(name)
        top_scope&.bound?(name.delete_prefix('::'))
      end

      # Returns nil for all of them.
      def facts_read(uses)
        return if uses[:facts].include?(Watched::WHOLE)

        HostFacts.sources(uses[:facts].map { |name| Fleetdiff.text(name.to_s) })
      end

      def template(file, text)
        IN_TEMPLATE[[file, text]] ||= (text || File.binread(file)).b.then do |source|
          code = source.scan(/<%(?!#).*?%>/mn).join
          BY_REFLECTION.match?(code) ? [Watched::WHOLE] : code.scan(/@(\w+)/n).flatten.uniq
        end
      end
    end

    # Every unqualified name that no class or lambda has ends up here.
    module TopScope
      %i[lookupvar exist? bound? setvar get_local_variable has_local_variable?].each do |name|
        define_method(name) do |variable, *rest|
          Variables.read(variable) unless variable.to_s.include?('::')
          super(variable, *rest)
        end
      end

      def to_hash(*)
        Variables.read(Watched::WHOLE) unless Variables.binding_template
        Variables.binding_template = false
        super
      end
    end

    Tracer.around('Puppet::Parser::Compiler', :set_node_parameters) do
      def set_node_parameters
        Watched.watch(node.facts.values, nil)
        super
        [node.facts.values, node.parameters].each { |facts| Watched.watch(facts, LISTENER) }
        Variables.top_scope = topscope.extend(TopScope)
      end
    end

    Tracer.before('Puppet::Parser::Scope', :lookup_qualified_variable) do |name|
      Variables.read(name.delete_prefix('::')) unless name.index('::', 1)
    end

    # `$defaults + $facts` calls no method of its right side.
    Tracer.before('Puppet::Pops::Evaluator::EvaluatorImpl', :concatenate) do |_, right|
      Watched.tell(right, Watched::WHOLE) if right.is_a?(Watched)
    end

    # `'name' in $facts` goes through all the keys, since it ignores case.
    Tracer.around('Puppet::Pops::Evaluator::CompareOperator', :include_Hash) do
      def include_Hash(hash, key, scope) # rubocop:disable Naming/MethodName
        return super unless hash.is_a?(Watched) && key.is_a?(String)

        plain = {}.merge(hash)
        [key, key.downcase, *plain.keys.grep(String).select { |name| name.casecmp?(key) }].each do |name|
          Watched.tell(hash, name)
        end
        super(plain, key, scope)
      end
    end

    Tracer.around('Puppet::Parser::TemplateWrapper', :result) do
      def result(text = nil)
        Variables.template(file, text).each { |name| Variables.read(name) }
        Variables.binding_template = true
        super
      ensure
        Variables.binding_template = false
      end
    end
  end
end
