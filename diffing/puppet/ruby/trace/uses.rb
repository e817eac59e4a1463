# frozen_string_literal: true

module Fleetdiff
  # What one compile used. A name stands for every file that could define it, present or not.
  class Uses
    TYPE_NAME = /\b[A-Z]\w*(?:::[A-Z]\w*)+/.freeze
    # The type names in each file of this tree.
    MENTIONS = {}
    # Where each function came from.
    ORIGINS = {}
    # Each path as it is reported, or nil if nothing that fleetdiff compares lies there.
    REPORTED = {}
    PATH_KINDS = %i[file listing folder exists modules].freeze
    FORMATS = %i[yaml json].freeze

    # The names that were looked for among the node blocks, and the block that was found.
    attr_reader :node_names, :node

    def initialize(environment)
      @environment = environment
      @manifest = environment.manifest.to_s
      @sets = Hash.new { |sets, kind| sets[kind] = Set.new }
      @seen = Hash.new { |seen, kind| seen[kind] = Set.new }
      @probes = FORMATS.to_h { |format| [format, Hash.new { |files, file| files[file] = Set.new }] }
      @node_names = Set.new
      environment.modulepath.each { |dir| add(:modules, dir) }
    end

    # kind is one of PATH_KINDS, one of FORMATS with a key, or :code, :everything or :network.
    def add(kind, subject, key = nil)
      key.nil? ? @sets[kind] << subject : @probes[kind][subject] << key
    end

    def [](kind)
      @sets[kind]
    end

    # Tells whether the content of a file, or some of it, is among the uses.
    def covers?(file)
      in_main_manifest?(file) || @sets[:file].include?(file) || @probes.each_value.any? { |files| files.key?(file) }
    end

    def in_main_manifest?(file)
      file.end_with?('.pp') && Fleetdiff.below?(file, [@manifest])
    end

    def definition(type)
      code(type.file)
      return unless type.type == :node

      @node = type
      add(:folder, @manifest) unless in_main_manifest?(type.file.to_s)
    end

    # A file of code also uses the type aliases that it names. Puppet resolves those once, for the first host.
    def code(file)
      return unless file && @seen[:code].add?(file)

      add(:file, file) unless in_main_manifest?(file)
      MENTIONS[file] ||= File.file?(file) ? File.binread(file).scan(TYPE_NAME).uniq : []
      MENTIONS[file].each { |name| type_alias(name) }
    end

    def manifest(name, found)
      return unless @seen[found].add?(name)

      @sets[:namespaces] << name.downcase[/\w+/]
      candidates = candidates(name, 'manifests', 'init.pp')
      # init.pp is always loaded; the files in between only if the likeliest one will not do.
      candidates = [found, candidates.last] if found && candidates.first == found
      candidates.each { |file| code(file) }
    end

    def named(type, name)
      return unless @seen[type].add?(name)
      return code(candidates(name, 'functions', 'init.pp').first) if type == :function

      type_alias(name)
      resource_type(name)
      # The name of a defined type is a type too, and Puppet remembers that for later hosts.
      known = @environment.known_resource_types.definition(name.delete_prefix('::')) if @sets[:namespaces].any?
      manifest(name, known&.file)
    end

    # Puppet loads a type's providers with it.
    def resource_type(name)
      @sets[:types] << name.downcase unless name.include?('::')
    end

    def function(name)
      code(ORIGINS.fetch(name) { ORIGINS[name] = yield.then { |origin| origin if origin.is_a?(String) } })
    end

    def module_file(folder, name)
      module_name, rest = name.to_s.split('/', 2)
      root = name.to_s.start_with?('/') ? nil : rest && @environment.module(module_name)&.path
      file = root ? File.join(root, folder, rest) : name.to_s
      return unless file.start_with?('/')

      Memory.credit(:exists, file) unless File.file?(file) # find_file also finds folders
      Memory.credit(:file, file)
      code(file) if folder == 'templates'
    end

    def to_h
      {
        'paths' => PATH_KINDS.to_h { |kind| [kind, @sets[kind].filter_map { |path| reported(path) }] },
        'probes' => FORMATS.flat_map { |format| probes(format) },
        'manifest' => reported(@manifest), 'nodes' => @node_names.to_a, 'namespaces' => @sets[:namespaces].to_a.compact,
        'types' => @sets[:types].to_a, 'facts' => Variables.facts_read(self),
        'absent' => HieraLevels.absent(self).select { |gap| gap['path'] = reported(gap['path']) },
        'everything' => @sets[:everything].min, 'network' => @sets[:network].any?
      }
    end

    private

    def probes(format)
      @probes[format].filter_map do |file, keys|
        next unless reported(file)

        { 'file' => reported(file), 'json' => format == :json, 'keys' => keys.map { |key| Fleetdiff.text(key.to_s) } }
      end
    end

    def reported(path)
      REPORTED.fetch(path) do
        clean = File.expand_path(path) if path.start_with?('/') && !path.include?("\0")
        REPORTED[path] = clean && Fleetdiff.below?(clean, SETUP['traced']) ? Fleetdiff.text(clean) : nil
      end
    end

    def type_alias(name)
      candidates(name, 'types', 'init_typeset.pp').each { |file| code(file) } if @seen[:alias].add?(name)
    end

    # For a::b::c: b/c.pp, b.pp and the module's own file.
    def candidates(name, folder, own_file)
      module_name, *parts = name.downcase.delete_prefix('::').split('::')
      root = module_name && @environment.module(module_name)&.path
      return [] unless root

      files = parts.length.downto(1).map { |count| "#{parts.take(count).join('/')}.pp" } << own_file
      files.map { |file| "#{root}/#{folder}/#{file}" }
    end
  end
end
