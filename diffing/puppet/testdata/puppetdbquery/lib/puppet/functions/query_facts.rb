# frozen_string_literal: true

require_relative '../../puppetdb/connection'

Puppet::Functions.create_function(:query_facts) do
  def query_facts(hosts, names)
    query = PuppetDB::Connection.facts(hosts, names)
    rows = PuppetDB::Connection.open.query(:facts, query, extract: %i[certname name value])
    rows.group_by { |row| row['certname'] }.transform_values { |own| own.to_h { |row| row.values_at('name', 'value') } }
  end
end
