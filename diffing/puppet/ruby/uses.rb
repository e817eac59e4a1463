# frozen_string_literal: true

module Fleetdiff
  # What one compile used, as paths. A name stands for every file that could define it, present or not.
  class Uses
    TYPE_NAME = /\b[A-Z]\w*(?:::[A-Z]\w*)+/.freeze
    # The type names in each file of this tree.
    MENTIONS = {}
    # Where each function came from.
    ORIGINS = {}

    # Why the compile may have used anything at all, if it may.
    attr_accessor :everything
    attr_writer :network

    def initialize(environment)
      @environment = environment
      @paths = Hash.new { |paths, kind| paths[kind] = Set.new }
      @seen = Hash.new { |seen, kind| seen[kind] = Set.new }
      @probes = Hash.new { |probes, format| probes[format] = Hash.new { |files, file| files[file] = Set.new } }
    end

    def path(kind, path)
      @paths[kind] << path
    end

    def glob(pattern)
      fixed = pattern[/\A[^*?\[{]*/]
      path('listing', fixed == pattern ? pattern : fixed[%r{\A.*/}m] || '.')
    end

    # A file of code also uses the type aliases that it names. Puppet resolves those once, for whichever host comes first.
    def code(file)
      return unless file && @seen[:code].add?(file)

      path('file', file)
      MENTIONS[file] ||= File.file?(file) ? File.binread(file).scan(TYPE_NAME).uniq : []
      MENTIONS[file].each { |name| type_alias(name) }
    end

    def manifest(name, found)
      return unless @seen[found].add?(name)

      candidates = candidates(name, 'manifests', 'init.pp')
      # init.pp is always loaded; the files in between only if the likeliest one will not do.
      candidates = [found, candidates.last] if found && candidates.first == found
      candidates.each { |file| code(file) }
    end

    def named(type, name)
      return unless @seen[type].add?(name)

      if type == :function
        code(candidates(name, 'functions', 'init.pp').first)
      else
        type_alias(name)
        # The name of a defined type is a type too, and Puppet remembers that for later hosts.
        known = @environment.known_resource_types.definition(name.delete_prefix('::')) if @paths['file'].any?
        manifest(name, known&.file)
      end
    end

    def function(name)
      code(ORIGINS.fetch(name) { ORIGINS[name] = yield.then { |origin| origin if origin.is_a?(String) } })
    end

    def module_file(folder, name)
      module_name, rest = name.to_s.split('/', 2)
      root = name.to_s.start_with?('/') ? nil : rest && @environment.module(module_name)&.path
      file = root ? File.join(root, folder, rest) : name.to_s
      return unless file.start_with?('/')

      path('listing', file) unless File.file?(file) # find_file also finds folders
      folder == 'templates' ? code(file) : path('file', file)
    end

    def probe(file, format, key)
      @probes[format][file] << key
    end

    def custom_backend(name, location)
      @backend = name
      named(:function, name)
      path('folder', location) if location&.start_with?('/')
    end

    def to_h
      probes = @probes.flat_map do |format, files|
        files.filter_map { |file, keys| (file = inside(file)) && { 'file' => file, 'json' => format == 'json', 'keys' => keys.map { |key| Fleetdiff.text(key.to_s) } } }
      end
      paths = @paths.transform_values { |set| set.filter_map { |path| inside(path) } }
      { 'paths' => paths, 'probes' => probes, 'backend' => @backend, 'everything' => everything, 'network' => @network || false }
    end

    private

    def inside(path)
      return unless path.start_with?('/') && !path.include?("\0")

      path = File.expand_path(path)
      Fleetdiff.text(path) if Fleetdiff.below?(path, SETUP['roots'])
    end

    def type_alias(name)
      candidates(name, 'types', 'init_typeset.pp').each { |file| code(file) } if @seen[:alias].add?(name)
    end

    # For a::b::c: b/c.pp, b.pp and the module's own file.
    def candidates(name, folder, own_file)
      module_name, *parts = name.downcase.delete_prefix('::').split('::')
      root = module_name && @environment.module(module_name)&.path
      return [] unless root

      parts.length.downto(1).map { |count| "#{root}/#{folder}/#{parts.take(count).join('/')}.pp" } << "#{root}/#{folder}/#{own_file}"
    end
  end
end
