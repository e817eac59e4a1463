# frozen_string_literal: true

require 'socket'

module Fleetdiff
  # Watches the files that the site's Ruby code opens or looks for, the programs it starts and its use of the network.
  module Reads
    # Code that only opens what its caller asks for.
    HELPERS = ['<internal:', "#{RbConfig::CONFIG['rubylibdir']}/", __FILE__, "#{SCRIPTS}/secrets.rb",
               "#{__dir__}/programs.rb", "#{__dir__}/watched.rb", "#{PUPPET}/file_system", "#{PUPPET}/util.rb",
               "#{PUPPET}/util/yaml.rb", "#{PUPPET}/util/json.rb", "#{PUPPET}/util/execution.rb",
               Psych.method(:safe_load).source_location.first.delete_suffix('.rb')].freeze
    # Code whose reads the tracer accounts for.
    TRACED = ["#{PUPPET}/", "#{PUPPET}.rb", "#{SCRIPTS}/"].freeze
    # What Puppet reads for every host, and fleetdiff compares for every host.
    SET_UP = %r{\.rb\z|/(?:metadata\.json|hiera\.yaml|environment\.conf)\z}.freeze
    # Uses#resource_type accounts for these.
    PROVIDER = %r{/lib/puppet/provider/[^/]+/[^/]+\.rb\z}.freeze
    # The files that Puppet itself opened during this compile.
    OPENED = Set.new

    class << self
      def saw(kind, path)
        return if @unwatched || Agent.checking || !(path.is_a?(String) || path.respond_to?(:to_path))

        path = absolute(File.path(path))
        return unless Fleetdiff.below?(path, SETUP['traced'])

        file = site_caller
        return Memory.credit_from(file, kind, path) if file

        OPENED << path if kind == :file
      end

      # Returns the folder whose listing tells what a pattern matches.
      def glob_base(pattern)
        fixed = pattern[/\A[^*?\[{]*/]
        fixed == pattern ? pattern : fixed[%r{\A.*/}m] || '.'
      end

      def started
        return if @unwatched || Agent.checking || about_this_machine?

        file = site_caller
        file ? Memory.credit_from(file, :everything, 'program') : Memory.credit(:everything, 'program')
      end

      def connected
        Memory::ALWAYS << [:network, true] unless Service.asking || about_this_machine?
      end

      def unwatched
        outer = @unwatched
        @unwatched = true
        yield
      ensure
        @unwatched = outer
      end

      # A library in C opens files past all of these hooks.
      def requiring(from)
        known = $LOADED_FEATURES.length
        yield.tap do |loaded|
          next unless loaded && (from == '(erb)' || Fleetdiff.below?(from, SETUP['traced'] + SETUP['public']))

          native = $LOADED_FEATURES.drop(known).any? { |file| foreign_library?(file) }
          Memory::ALWAYS << [:everything, 'native'] if native
        end
      end

      # Code that was required, and a file that Puppet opened for a reason that no hook knows, stay loaded.
      def finish(uses)
        unknown = OPENED.grep_v(SET_UP).reject { |file| uses.covers?(file) || Fleetdiff.below?(file, uses[:folder]) }
        unknown.each { |file| Memory::ALWAYS << [:file, file] }
        OPENED.clear
        return if @features == $LOADED_FEATURES.length

        @features = $LOADED_FEATURES.length
        required = $LOADED_FEATURES.select { |file| Fleetdiff.below?(file, SETUP['traced']) }
        required.grep_v(PROVIDER).each { |file| Memory::ALWAYS << [:file, file] }
      end

      def about_this_machine?
        caller_locations.any? { |frame| frame.path&.match?(%r{/facter[/.]|/puppet/util/autoload\.rb}) }
      end

      private

      def absolute(path)
        path.start_with?('/') && !path.include?('/.') ? path : File.absolute_path(path)
      end

      def foreign_library?(file)
        file.end_with?('.so', '.bundle') && !Fleetdiff.below?(file, [RbConfig::CONFIG['rubyarchdir']]) &&
          !file.match?(%r{/(?:json|psych|date_core|bigdecimal|digest|bcrypt_ext|racc)\b})
      end

      # Returns the file of the site's code that is calling, or nil if Puppet is.
      def site_caller
        depth = 2
        while (frame = caller_locations(depth, 1)&.first)
          file = frame.path.to_s
          return (file unless file.start_with?(*TRACED)) unless file.start_with?(*HELPERS)

          depth += 1
        end
      end

      def watch(owner, names, &listener)
        hooks = Module.new
        names.each do |name|
          hidden = owner.private_method_defined?(name)
          next unless hidden || owner.method_defined?(name)

          hooks.define_method(name) do |*arguments, &block|
            listener.call(*arguments)
            super(*arguments, &block)
          end
          hooks.send(:ruby2_keywords, name)
          hooks.send(:private, name) if hidden
        end
        owner.prepend(hooks)
      end
    end

    # Tells Reads who requires a library.
    module Require
      private

      def require(name)
        Reads.requiring(caller_locations(1, 1).first.path.to_s) { super }
      end
    end
    Object.prepend(Require)

    opened = ->(path = nil, *) { path.is_a?(String) && path.start_with?('|') ? started : saw(:file, path) }
    watch(File, %i[initialize], &opened)
    watch(IO.singleton_class, %i[read binread readlines foreach sysopen copy_stream], &opened)
    [Object, Kernel.singleton_class].each do |owner|
      watch(owner, %i[load open], &opened)
      watch(owner, %i[test]) { |_, path| saw(:folder, path) }
    end
    [File, FileTest].each do |owner|
      watch(owner.singleton_class, %i[exist? exists? file? directory? readable? world_readable?]) do |path, *|
        saw(:exists, path)
      end
      about_content = %i[size size? zero? empty? stat lstat ftype executable? symlink? readlink]
      watch(owner.singleton_class, about_content) { |path, *| saw(:folder, path) }
    end
    watch(File.singleton_class, %i[realpath realdirpath]) { |path, *| saw(:exists, path) }
    watch(Dir.singleton_class, %i[exist? exists?]) { |path, *| saw(:exists, path) }
    watch(Dir.singleton_class, %i[open new entries children each_child foreach empty?]) do |path, *|
      saw(:listing, path)
    end
    watch(Dir.singleton_class, %i[glob []]) do |*arguments|
      base = arguments.last[:base] if arguments.last.is_a?(Hash)
      patterns = arguments.flatten.select { |pattern| pattern.is_a?(String) || pattern.respond_to?(:to_path) }
      patterns.each { |pattern| saw(:listing, glob_base(File.absolute_path(pattern, base))) }
    end

    [Object, Kernel.singleton_class, Process.singleton_class].each do |owner|
      watch(owner, %i[` system spawn fork]) { started }
    end
    watch(IO.singleton_class, %i[popen]) { started }
    watch(Puppet::Util::Execution.singleton_class, %i[execute]) { started }

    [Socket, TCPSocket, UDPSocket, UNIXSocket].each { |owner| watch(owner, %i[initialize]) { connected } }
    [Socket, IPSocket, TCPSocket, Addrinfo].each do |owner|
      watch(owner.singleton_class, %i[getaddrinfo getaddress gethostbyname gethostbyaddr getnameinfo ip tcp udp]) do
        connected
      end
    end
    watch(Addrinfo, %i[getnameinfo]) { connected }
  end
end
