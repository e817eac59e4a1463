# frozen_string_literal: true

require 'digest'
require 'uri'

module Fleetdiff
  # Finds what the file server would send for `source => 'puppet:///...'`.
  # It runs in the sandbox, so that no path in a catalog can make fleetdiff itself read a file.
  module Sources
    # Larger files, and what is left of a larger folder, are compared by checksum.
    MAX_FILE = 1 << 20
    MAX_FOLDER = 8 << 20
    SOURCE = %r{\Apuppet://[^/]*/+([^/]+)/*(.*)\z}m.freeze
    NO_MODULE = '/nonexistent'
    MISSING = '(the source does not exist)'

    class << self
      # Returns parameters to add, by address, and the paths looked at, by the same.
      def resolve(resources, environment)
        served = {}
        used = {}
        resources.each do |resource|
          next unless %w[File Concat_fragment].include?(resource.type) && resource[:source]
          next if resource[:ensure].to_s == 'absent'

          paths = [resource[:source]].flatten.filter_map { |source| locate(source.to_s, environment) }
          next if paths.empty?

          served[resource.ref] = fetch(resource, paths)
          missing(resource, paths)
          last = paths.index { |path| File.exist?(path) } unless all_sources?(resource)
          used[resource.ref] = paths[0..(last || -1)]
        end
        [served, used]
      end

      private

      def locate(source, environment)
        mount, rest = SOURCE.match(source)&.captures
        return unless mount

        root = SETUP['file_mounts'][mount]
        if mount == 'modules'
          name, rest = rest.split('/', 2)
          root = environment.module(name)&.files || NO_MODULE
        end
        return File.expand_path(File.join(root, URI::DEFAULT_PARSER.unescape(rest.to_s))) if root

        Fleetdiff.note("Files served from `puppet:///#{mount}` were not compared; " \
                       'name its folder in `puppet.file_mounts`.')
        nil
      end

      # A source that fleetdiff cannot look at may well exist.
      def missing(resource, paths)
        sources = [resource[:source]].flatten
        return if paths.length < sources.length || paths.any? { |path| File.exist?(path) }

        hidden = resource.sensitive_parameters.include?(:source)
        names = hidden ? 'its source' : sources.map { |source| "`#{source}`" }.join(' or ')
        fault = Agent.fault("`#{resource.ref}` fetches #{names}, which does not exist", resource)
        fault.merge!('source' => resource.ref, 'no_module' => paths.any? { |path| path.start_with?(NO_MODULE) })
      end

      def all_sources?(resource)
        resource[:sourceselect].to_s == 'all'
      end

      def fetch(resource, paths)
        found = paths.select { |path| File.exist?(path) }
        return { 'content' => MISSING } if found.empty?
        return file(resource, found.first) unless File.directory?(found.first)
        return {} unless %w[true remote inf].include?(resource[:recurse].to_s)

        folders = all_sources?(resource) ? found : found.take(1)
        { 'files' => folders.reverse.map { |folder| files(resource, folder) }.reduce(:merge) }
      end

      def file(resource, path)
        { 'content' => content(path, MAX_FILE), **link(resource, path), **mode(resource, path) }
      end

      def files(resource, folder)
        room = MAX_FOLDER
        names_below(folder, follows?(resource)).sort.each_with_object({}) do |name, files|
          path = File.join(folder, name)
          next if skipped?(resource, name)

          if File.file?(path)
            files[Fleetdiff.text(name)] = content(path, room.clamp(0, MAX_FILE))
            room -= File.size(path)
          end
          marks = link(resource, path).merge(mode(resource, path))
          marks.each { |label, text| files["#{Fleetdiff.text(name)} #{label}"] = text }
        end
      end

      # Dir.glob would not enter a link to a folder. via holds the folders that lead here, since links may go round.
      def names_below(folder, follow, via = [])
        real = File.realpath(folder)
        return [] if via.include?(real)

        Dir.children(folder).flat_map do |name|
          path = File.join(folder, name)
          next name unless File.directory?(path) && (follow || !File.symlink?(path))

          [name, *names_below(path, follow, [*via, real]).map { |inner| File.join(name, inner) }]
        end
      end

      def follows?(resource)
        resource[:links].to_s == 'follow'
      end

      def skipped?(resource, name)
        parts = name.split('/')
        return true if resource[:recurselimit] && parts.length > resource[:recurselimit].to_s.to_i

        [resource[:ignore]].flatten.compact.any? { |pattern| parts.any? { |part| File.fnmatch?(pattern.to_s, part) } }
      end

      def link(resource, path)
        return {} unless File.symlink?(path) && !follows?(resource)

        { '(links to)' => Fleetdiff.text(File.readlink(path)) }
      end

      def mode(resource, path)
        return {} unless resource[:source_permissions].to_s.start_with?('use') && File.file?(path)

        { '(executable)' => File.executable?(path) }
      end

      def content(path, limit)
        size = File.size(path)
        text = size > limit ? "(#{size} bytes, SHA-256 #{Digest::SHA256.file(path).hexdigest})" : File.binread(path)
        text = Fleetdiff.binary(text) unless text.dup.force_encoding(Encoding::UTF_8).valid_encoding?
        text = Fleetdiff.text(text) if text.is_a?(String)
        Secrets.private?(path) ? { '__ptype' => 'Sensitive', '__pvalue' => text } : text
      end
    end
  end
end
