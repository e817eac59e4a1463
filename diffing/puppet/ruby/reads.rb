# frozen_string_literal: true

require 'socket'

module Fleetdiff
  # Watches the files that modules' Ruby code opens by itself, the programs it starts and its
  # use of the network. Such code may remember what it saw, so that counts for every later host too.
  module Reads
    PUPPET = "#{File.dirname(Puppet.method(:initialize_settings).source_location.first)}/puppet"
    # Code that only opens what its caller asks for.
    HELPERS = ['<internal:', "#{RbConfig::CONFIG['rubylibdir']}/", "#{__dir__}/reads.rb", "#{__dir__}/secrets.rb",
               "#{PUPPET}/file_system", "#{PUPPET}/util.rb", "#{PUPPET}/util/yaml.rb", "#{PUPPET}/util/json.rb",
               "#{PUPPET}/util/execution.rb"].freeze
    # Code whose reads the tracer accounts for.
    TRACED = ["#{PUPPET}/", "#{PUPPET}.rb", "#{__dir__}/"].freeze
    PATHS = Set.new

    class << self
      def saw(kind, path)
        return unless path.is_a?(String) || path.respond_to?(:to_path)

        path = File.path(path)
        path = File.absolute_path(path) unless path.start_with?('/')
        PATHS << [kind, path] if Fleetdiff.below?(path, SETUP['roots']) && !traced?
      end

      def started
        return if about_this_machine?

        traced? ? Tracer.uses&.everything = 'program' : @program = true
      end

      def connected
        @network = true unless about_this_machine?
      end

      def add_to(uses)
        uses.everything = 'program' if @program
        uses.network = @network
        PATHS.each { |kind, path| kind == 'glob' ? uses.glob(path) : uses.path(kind, path) }
        return if @features == $LOADED_FEATURES.length

        @features = $LOADED_FEATURES.length
        required = $LOADED_FEATURES.select { |file| Fleetdiff.below?(file, SETUP['roots']) }
        required.each { |file| uses.path('file', file) && PATHS << ['file', file] }
      end

      private

      def about_this_machine?
        caller_locations.any? { |frame| frame.path&.match?(%r{/facter[/.]|/puppet/util/autoload\.rb}) }
      end

      def traced?
        depth = 2
        while (frame = caller_locations(depth, 1)&.first)
          return frame.path.to_s.start_with?(*TRACED) unless frame.path.to_s.start_with?(*HELPERS)

          depth += 1
        end
        true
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

    watch(File, %i[initialize]) { |path, *| saw('file', path) }
    watch(IO.singleton_class, %i[read binread readlines foreach sysopen copy_stream]) { |path, *| saw('file', path) }
    [Object, Kernel.singleton_class].each { |owner| watch(owner, %i[load]) { |path, *| saw('file', path) } }
    [File, FileTest].each do |owner|
      watch(owner.singleton_class, %i[exist? exists? file? directory? readable? symlink? realpath]) { |path, *| saw('listing', path) }
      watch(owner.singleton_class, %i[size size? zero? empty? stat lstat executable? readlink]) { |path, *| saw('folder', path) }
    end
    watch(Dir.singleton_class, %i[open new entries children each_child foreach exist? empty?]) { |path, *| saw('listing', path) }
    watch(Dir.singleton_class, %i[glob []]) do |*arguments|
      base = arguments.last[:base] if arguments.last.is_a?(Hash)
      arguments.flatten.each { |pattern| saw('glob', File.absolute_path(pattern, base)) if pattern.is_a?(String) || pattern.respond_to?(:to_path) }
    end

    [Object, Kernel.singleton_class, Process.singleton_class].each { |owner| watch(owner, %i[` system spawn]) { started } }
    watch(IO.singleton_class, %i[popen]) { started }
    watch(Puppet::Util::Execution.singleton_class, %i[execute]) { started }

    [Socket, TCPSocket, UDPSocket, UNIXSocket].each { |owner| watch(owner, %i[initialize]) { connected } }
    [Socket, IPSocket, TCPSocket, Addrinfo].each do |owner|
      watch(owner.singleton_class, %i[getaddrinfo getaddress gethostbyname gethostbyaddr getnameinfo ip tcp udp]) { connected }
    end
    watch(Addrinfo, %i[getnameinfo]) { connected }
  end
end
