# frozen_string_literal: true

# This folder stands in for the puppetdbquery module. It reaches PuppetDB in the same ways, and has no parser.
module PuppetDB
  # As in the module, this is loaded after fleetdiff's own part of the class.
  class Connection
    ACTIVE_WEB = ['and', ['=', 'type', 'Class'], ['=', 'title', 'M::Web'], ['=', 'exported', false]].freeze
    WEB_ROLE = ['and', ['=', 'path', ['role']], ['=', 'value', 'web']].freeze
    # What the module's parser makes of the test's two queries.
    HOSTS = {
      'Class[M::Web]' => ['in', 'certname', ['extract', 'certname', ['select_resources', ACTIVE_WEB]]],
      'role=web' => ['in', 'certname', ['extract', 'certname', ['select_fact_contents', WEB_ROLE]]]
    }.freeze

    def self.open
      require 'puppet/util/puppetdb'
      server = URI(Puppet::Util::Puppetdb.config.server_urls.first)
      new(server.host, server.port, server.scheme == 'https')
    end

    def self.facts(hosts, names)
      ['and', HOSTS.fetch(hosts), ['or', *names.map { |name| ['=', 'name', name] }]]
    end

    def initialize(*address)
      @address = address
    end

    def query(*)
      raise "nothing listens at #{@address}"
    end
  end
end
