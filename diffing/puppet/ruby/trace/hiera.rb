# frozen_string_literal: true

module Fleetdiff
  # Traces Hiera down to the key, in a site's own backends too.
  module HieraLevels
    # Backends that read one file, and look at one key of it.
    BACKENDS = { 'yaml_data' => :yaml, 'eyaml_lookup_key' => :yaml, 'json_data' => :json }.freeze
    # A key under which keys.rb tells what else could make another parser refuse the file.
    FORM = '(the form of the file)'
    # Stands for an absent value in a path.
    ABSENT = "\u0001"
    LISTENERS = {}
    # For each file that a backend had Puppet cache, what was read while it was parsed.
    CACHED = {}

    class << self
      # The key that a backend of the site's is being asked for, or true if it must give all of them.
      attr_accessor :asked

      def invoking(function, location, key, whole)
        outer = asked
        format = BACKENDS[function] if location
        if format
          Memory.credit(format, location.to_s, key)
        else
          Tracer.uses&.named(:function, function)
          Memory.credit(:exists, location.to_s) if location
        end
        self.asked = format ? nil : whole || key
        yield
      ensure
        self.asked = outer
      end

      # Yields what to wrap the backend's own parsing in.
      def caching(path)
        running = Memory::RUNNING.last
        by_key = by_key?
        code = CACHED[path] ||= Memory::Code.new(running&.file.to_s, :own)
        data = Memory.running(code) { yield(->(text) { @offered = [text, path] if by_key }) }
        listener = Watched::LISTENERS[data] if by_key && data.is_a?(Hash)
        listener && own_listener?(listener, path) ? ask(listener) : whole(path)
        data
      rescue Exception # rubocop:disable Lint/RescueException
        whole(path)
        raise
      ensure
        @offered = nil
      end

      def parsing(text, format)
        return yield unless @offered&.first.equal?(text) && !text.nil?

        path = @offered.last
        @offered = nil
        yield.tap { |data| watch(data, path, format) }
      end

      def loading(path, format, &parse)
        return yield unless by_key? && path.is_a?(String) && path.start_with?('/')

        begin
          data = Reads.unwatched(&parse)
          listener = watch(data, path, format)
          data
        ensure
          listener ? ask(listener) : whole(path)
        end
      end

      # Notes who looks a key up, by the tag that their resources get. All have the tag `class`.
      def looking_up(key, scope)
        resource = scope.resource if scope.respond_to?(:resource)
        tag = (resource&.type == 'Class' ? resource.title : resource&.type).to_s.downcase
        tag = 'class' if ['', 'main'].include?(tag)
        root = Fleetdiff.text(key)[/[^.]*/]
        return if root.rpartition('::').first == tag

        tags = (Fleetdiff.answer['readers'] ||= {})[root] ||= []
        tags << tag unless tags.include?(tag)
      end

      # Notes the variables of a level's paths that have no value.
      def resolving(level, datadir, paths, invocation)
        paths.grep(/%\{/).each do |declared|
          missing = []
          path = declared.gsub(/%\{\s*([^}]*?)\s*\}/) do |expression|
            name = Regexp.last_match(1)
            text = level.interpolate(expression, invocation, false).to_s
            next text.tap { Tracer.uses.add(:present, name) } unless text.empty? && name.match?(/\A[\w:][^(]*\z/)

            missing << name
            ABSENT
          end
          Tracer.uses.add(:absent, [missing, (datadir + path).to_s]) if missing.any?
        end
      end

      # A variable that the code sets later on, or only in some classes, is not absent.
      def absent(uses)
        uses[:absent].filter_map do |names, path|
          next if names.any? { |name| uses[:present].include?(name) || Variables.set?(name) }

          { 'variable' => Fleetdiff.text(names.first), 'path' => path }
        end
      end

      private

      def by_key?
        code = Memory::RUNNING.last
        return false unless asked && asked != true && code&.source

        code.state != :shared && !code.source.unseen_access?
      end

      def watch(data, path, format)
        return unless data.instance_of?(Hash) && !data.frozen?

        listener = LISTENERS[[path, format]] ||= lambda do |key|
          key.equal?(Watched::WHOLE) ? whole(path) : Memory.credit(format, path, key)
        end
        Watched.watch(data, listener)
        listener
      end

      def own_listener?(listener, path)
        Uses::FORMATS.any? { |format| LISTENERS[[path, format]].equal?(listener) }
      end

      def ask(listener)
        listener.call(FORM)
        listener.call(asked.respond_to?(:root_key) ? asked.root_key : asked)
      end

      def whole(path)
        Memory.credit(:file, path)
      end
    end

    %w[DataHash LookupKey DataDig].each do |kind|
      Tracer.around("Puppet::Pops::Lookup::#{kind}FunctionProvider", :invoke_with_location) do
        define_method(:invoke_with_location) do |invocation, location, key, *rest|
          HieraLevels.invoking(function_name, location, key, kind == 'DataHash') do
            super(invocation, location, key, *rest)
          end
        end
      end
    end

    Tracer.around('Puppet::Pops::Lookup::EnvironmentContext', :cached_file_data) do
      def cached_file_data(path)
        return super unless HieraLevels.asked

        HieraLevels.caching(path.to_s) do |offer|
          super(path) do |text|
            offer.call(text)
            block_given? ? yield(text) : text
          end
        end
      end
    end

    Tracer.before('Puppet::Pops::Lookup::LookupAdapter', :lookup) do |key, invocation|
      HieraLevels.looking_up(key.to_s, invocation.scope)
    end

    Tracer.before('Puppet::Pops::Lookup::HieraConfig', :resolve_paths) do |datadir, paths, invocation|
      HieraLevels.resolving(self, datadir, paths, invocation)
    end

    # A level of `mapped_paths` has a file for each item of a variable, and none if that is absent.
    Tracer.before('Puppet::Pops::Lookup::HieraConfig', :expand_mapped_paths) do |datadir, mapping, invocation|
      variable, item, template = mapping
      path = template.gsub(/%\{\s*#{Regexp.escape(item)}(\.[^}]*)?\s*\}/) { "%{#{variable}}" }
      HieraLevels.resolving(self, datadir, [path], invocation)
    end

    Tracer.before('Puppet::Pops::Lookup::HieraConfig', :expand_globs) do |datadir, globs, invocation|
      HieraLevels.resolving(self, datadir, globs, invocation)
      patterns = globs.map { |glob| (datadir + interpolate(glob, invocation, false)).to_s }
      patterns.each { |pattern| Tracer.uses.add(:listing, Reads.glob_base(pattern)) }
    end
  end
end
