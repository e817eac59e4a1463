# frozen_string_literal: true

require_relative '../../puppetdb/connection'

Puppet::Functions.create_function(:query_nodes) do
  def query_nodes(hosts, fact = nil)
    @kept ||= PuppetDB::Connection.open
    rows = if fact
             @kept.query(:facts, PuppetDB::Connection.facts(hosts, [fact]), extract: :value)
           else
             @kept.query(:nodes, PuppetDB::Connection::HOSTS.fetch(hosts), extract: :certname)
           end
    rows.flat_map(&:values)
  end
end
