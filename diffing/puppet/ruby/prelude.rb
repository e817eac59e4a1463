# frozen_string_literal: true

# Loaded before every compile, by the warm worker and by `puppet catalog compile` alike.
require 'json'
require 'set'
require 'puppet'

# What fleetdiff adds to Puppet.
module Fleetdiff
  SETUP = JSON.parse(ENV.fetch('FLEETDIFF_SETUP')).freeze
  SCRIPTS = __dir__
  PUPPET = "#{File.dirname(Puppet.method(:initialize_settings).source_location.first)}/puppet"
  # Programs that the repository's code starts must not load this again.
  ENV.delete('RUBYOPT')

  class << self
    # The request in hand, and what its answer holds beside the catalog.
    attr_reader :request, :answer

    def start(request)
      @request = request
      @answer = { 'notes' => [], 'secrets' => [], 'lookups' => {}, 'faults' => [], 'warnings' => [], 'exporters' => {} }
    end

    def note(text)
      answer['notes'] |= [text]
    end

    def below?(path, dirs)
      dirs.any? { |dir| path.start_with?(dir) && (path.length == dir.length || path[dir.length] == '/') }
    end

    def answer_line
      answer['secrets'] = Secrets.all
      answer['trace']&.store('dns', Dns::LIVE.to_a)
      JSON.generate(answer, max_nesting: false, allow_nan: true)
    end

    def text(string)
      string.dup.force_encoding(Encoding::UTF_8).scrub('?')
    end

    # Puppet's own spelling for bytes that JSON cannot hold.
    def binary(bytes)
      { '__ptype' => 'Binary', '__pvalue' => [bytes].pack('m0') }
    end
  end

  start({})
end

require_relative 'service'
require_relative 'offline'
require_relative 'dns'
require_relative 'puppetdb/puppetdb'
require_relative 'warnings'
require_relative 'agent/agent'
require_relative 'secrets'
require_relative 'sources'
require_relative 'compiler'
Fleetdiff::SETUP['preload'].each { |file| require file }
