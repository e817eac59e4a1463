# frozen_string_literal: true

Puppet::Functions.create_function(:puppetdb_lookup_key) do
  def puppetdb_lookup_key(key, _options, context)
    context.not_found if key.end_with?('::_nodequery')
    arguments = call_function('lookup', "#{key}::_nodequery", 'default_value' => nil)
    arguments ? context.cache(key, call_function('query_nodes', *arguments)) : context.not_found
  end
end
