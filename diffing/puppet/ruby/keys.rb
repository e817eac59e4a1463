# frozen_string_literal: true

# Tells what each key of a Hiera file holds, as a digest. Only the parser that
# Puppet uses can say whether an edit to one key makes the whole file fail.
require 'digest'
require 'yaml'
require_relative 'lines'

def parse(request)
  return JSON.parse(request['text']) if request['json']

  YAML.safe_load(request['text'], permitted_classes: [Symbol], aliases: true) || (return {})
end

# What a site's own backend may refuse or mistake, in any key, though Puppet's would not.
def form(request)
  return 'JSON' if request['json']

  nodes = Psych.parse_stream(request['text']).to_a
  scalars = nodes.grep(Psych::Nodes::Scalar)
  [nodes.any?(Psych::Nodes::Alias), scalars.any? { |node| node.plain && node.value.start_with?(':') },
   nodes.filter_map(&:tag).uniq.sort, nodes.last.children.map { |document| document.root.class }].inspect
end

Fleetdiff::Lines.serve do |request|
  data = parse(request)
  raise TypeError unless data.is_a?(Hash) && data.each_key.all? { |key| key.is_a?(String) || key.is_a?(Symbol) }
  raise TypeError if data.keys.uniq(&:to_s).length < data.length

  table = data.to_h { |key, value| [key.to_s, Digest::SHA256.hexdigest([key, value].inspect)[0, 32]] }
  JSON.generate(table.merge('(the form of the file)' => form(request)))
rescue StandardError, SystemStackError
  'null'
end
