# frozen_string_literal: true

module Fleetdiff
  # Extends a hash, so that a listener hears which of its keys are asked for. Any other use is of the whole.
  module Watched
    WHOLE = Object.new.freeze
    # Their owners must keep the listeners alive.
    LISTENERS = ObjectSpace::WeakMap.new
    ONE_KEY = %i[[] fetch dig key? has_key? include? member?].freeze
    MANY_KEYS = %i[values_at fetch_values slice].freeze

    def self.watch(hash, listener)
      LISTENERS[hash] = listener
      hash.extend(self) unless hash.is_a?(self)
    end

    def self.tell(hash, key)
      LISTENERS[hash]&.call(key.nil? ? WHOLE : key)
    end

    (Hash.instance_methods(false) | %i[dup clone to_json to_yaml]).difference(%i[default]).each do |name|
      define_method(name) do |*arguments, &block|
        case name
        when *ONE_KEY then Watched.tell(self, arguments.first)
        when *MANY_KEYS then arguments.each { |key| Watched.tell(self, key) }
        when :==, :eql? then Watched.tell(self, WHOLE) if arguments.first.is_a?(Hash)
        else Watched.tell(self, WHOLE)
        end
        super(*arguments, &block)
      end
      ruby2_keywords(name)
    end

    # Stands before the functions that parse a file, so that Reads still sees who called them.
    module Parsers
      { Psych => :yaml, JSON => :json }.each do |library, format|
        hooks = Module.new
        %i[load safe_load unsafe_load parse].each do |name|
          next unless library.respond_to?(name) && (name == :parse) == (format == :json)

          hooks.define_method(name) { |*arguments| HieraLevels.parsing(arguments.first, format) { super(*arguments) } }
          hooks.send(:ruby2_keywords, name)
        end
        %i[load_file safe_load_file unsafe_load_file].select { |name| library.respond_to?(name) }.each do |name|
          hooks.define_method(name) { |*arguments| HieraLevels.loading(arguments.first, format) { super(*arguments) } }
          hooks.send(:ruby2_keywords, name)
        end
        library.singleton_class.prepend(hooks)
      end
    end
  end
end
