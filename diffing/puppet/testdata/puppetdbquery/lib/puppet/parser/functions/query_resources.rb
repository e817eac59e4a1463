# frozen_string_literal: true

Puppet::Parser::Functions.newfunction(:query_resources, type: :rvalue) do |(hosts, _class)|
  require_relative '../../../puppetdb/connection'
  query = ['and', PuppetDB::Connection::ACTIVE_WEB, PuppetDB::Connection::HOSTS.fetch(hosts)]
  PuppetDB::Connection.open.query(:resources, query)
end
