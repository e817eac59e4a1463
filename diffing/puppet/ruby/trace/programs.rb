# frozen_string_literal: true

module Fleetdiff
  # Has fleetdiff run a program of the system where it cannot see the checkout, which proves that it reads none of it.
  # Any other program, and one that fails there, runs here and may have read anything.
  module Programs
    SYSTEM = %w[/usr /bin /sbin].freeze
    # An absolute path, but not the slash in "*:0/5".
    PATH = %r{(?<![\w*/.:])/[^\s'"<>|;&)]*}.freeze
    UPWARD = %r{(?:\A|[\s/'"=])\.\.(?:\z|[\s/'";])}.freeze
    MAX_SCRIPT = 1 << 20

    class << self
      # Returns what the command printed, or nil if it must run here.
      def run_apart(command, combine:)
        return unless SETUP['programs_apart'] && command.all?(String) && !Reads.about_this_machine?
        return unless Fleetdiff.below?(command.first, SYSTEM)

        command = with_variables(command)
        return unless system_only?(command) && Reads.unwatched { names_nothing_traced?(command) }

        output = Service.ask('command' => command, 'dir' => Dir.pwd, 'combine' => combine)['output']
        output&.unpack1('m0')&.force_encoding(Encoding.default_external)
      rescue SystemCallError, IOError, JSON::JSONError, ArgumentError
        nil
      end

      private

      # Code may have set variables, as Puppet's own apt provider does when it is loaded. They count as arguments.
      def with_variables(command)
        changed = ENV.to_a - Warm::FIRST_ENVIRONMENT.to_a
        set = changed.filter_map { |name, value| "#{name}=#{value}" unless name == 'PATH' }
        unset = (Warm::FIRST_ENVIRONMENT.keys - ENV.keys).flat_map { |name| ['-u', name] }
        set.empty? && unset.empty? ? command : ['/usr/bin/env', *unset, '--', *set, *command]
      end

      def system_only?(command)
        text = command.join(' ')
        paths = text.scan(PATH)
        !UPWARD.match?(text) && Fleetdiff.below?(Dir.pwd, [*SYSTEM, '/tmp']) && !text.match?(%r{\./|\$\w}) &&
          paths.all? { |path| Fleetdiff.below?(path, [*SYSTEM, '/dev']) }
      end

      # A site's own script may know where the code is, and do without it in silence.
      def names_nothing_traced?(command)
        texts = command.map(&:b)
        programs = command.flat_map(&:split).flat_map do |word|
          word.start_with?('/') ? word : ["/usr/local/bin/#{word}", "/usr/bin/#{word}"]
        end
        programs.select { |file| File.file?(file) }.each do |file|
          texts << File.binread(file, MAX_SCRIPT) if file.start_with?('/usr/local/') || File.binread(file, 2) == '#!'
        end
        text = texts.join("\n")
        !text.match?(/puppet|hiera/in) && SETUP['traced'].none? { |dir| text.include?(dir.b) }
      end
    end

    # generate() and most functions come through here.
    module Execute
      def execute(command, *options)
        given = options.first || { combine: true }
        plain = command.is_a?(Array) && (given.keys - %i[failonfail combine]).empty?
        output = Programs.run_apart(command.flatten, combine: given[:combine] == true) if plain
        output ? Puppet::Util::Execution::ProcessOutput.new(output, 0) : super
      end
    end
    Puppet::Util::Execution.singleton_class.prepend(Execute)

    # Templates use these.
    module Backticks
      private

      def `(command)
        output = Programs.run_apart(['/bin/sh', '-c', command], combine: false)
        return super unless output

        Reads.unwatched { super('true') } # which sets $?
        output
      end
    end
    Object.prepend(Backticks)
  end
end
