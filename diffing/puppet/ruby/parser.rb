# frozen_string_literal: true

# Reads manifests and templates with Puppet's own parser, and runs none of them.
require 'digest'
require 'erb'
require_relative 'lines'

def load_puppet
  return if defined?(Puppet)

  require 'puppet'
  folders = %w[confdir codedir vardir logdir rundir publicdir]
  Puppet.initialize_settings(folders.flat_map { |name| ["--#{name}", File::NULL] })
  Puppet.push_context(current_environment: Puppet::Node::Environment.create(:production, []))
end

def parse(file, text)
  parsers = Puppet::Pops::Parser::EvaluatingParser
  (file.end_with?('.epp') ? parsers::EvaluatingEppParser : parsers).new.parse_string(text, file)
end

# Returns why a file does not parse, or nil.
def syntax_error(file, text)
  if file.end_with?('.erb')
    RubyVM::InstructionSequence.compile("proc do\n#{ERB.new(text, trim_mode: '-').src}\nend", 'erb', 'erb', -1)
  else
    parse(file, text)
  end
  nil
rescue SyntaxError => e
  line, message = e.message.scrub.match(/^erb:(\d+): (.*)/)&.captures
  { 'message' => message || 'syntax error', 'line' => line.to_i.clamp(0, text.b.count("\n") + 1) }
rescue StandardError, SystemStackError => e
  message = e.respond_to?(:basic_message) ? e.basic_message : e.message
  { 'message' => message.scrub, 'line' => e.respond_to?(:line) ? e.line.to_i : 0 }
end

# Returns a piece of code without its places and comments.
def meaning(code)
  case code
  when Array then code.map { |item| meaning(item) }
  when Puppet::Pops::Model::PopsObject
    fields = code._pcore_init_hash.reject { |name, _| %w[locator offset length].include?(name) }
    [code.class.name, fields.transform_values { |field| meaning(field) }]
  else code
  end
end

def digest(code)
  Digest::SHA256.hexdigest(meaning(code).inspect)[0, 32]
end

def node?(code)
  code.is_a?(Puppet::Pops::Model::NodeDefinition)
end

# Splits the main manifest into its node blocks and the rest. Puppet's own collection of nodes
# refuses names that clash, and says which block a host gets.
class Outline
  def initialize
    @known = Puppet::Resource::TypeCollection.new(Puppet.lookup(:current_environment))
    @outside = {}
    @blocks = []
    @numbers = {}.compare_by_identity
  end

  def add(file, text)
    program = parse(file, text)
    body = program.body
    statements = body.is_a?(Puppet::Pops::Model::BlockExpression) ? body.statements : [body]
    nodes, rest = statements.partition { |code| node?(code) }
    raise 'a node block is inside a class' if program.definitions.count { |code| node?(code) } != nodes.length

    rest = rest.compact.grep_v(Puppet::Pops::Model::Nop)
    @outside[file] = digest(rest) if rest.any?
    program.definitions.grep(Puppet::Pops::Model::HostClassDefinition).each do |code|
      @known.add(Puppet::Resource::Type.new(:hostclass, code.name))
    end
    nodes.each { |code| add_node(file, code) }
  end

  def to_h(hosts)
    matches = hosts.to_h { |host| [host, @known.node(host.downcase) || @known.node('default')] }
    matches = matches.compact.transform_values { |node| { 'block' => @numbers[node], 'name' => written(node) } }
    { 'outside' => @outside, 'blocks' => @blocks, 'matches' => matches }
  end

  private

  def written(node)
    node.name_is_regex? ? node.instance_variable_get(:@name).inspect : node.name
  end

  def add_node(file, code)
    raise 'a node block inherits' if code.parent

    names = Puppet::Pops::Model::AstTransformer.new(file).hostname(code.host_matches)
    nodes = names.map { |name| @known.add(Puppet::Resource::Type.new(:node, name)) }
    nodes.each { |node| @numbers[node] = @blocks.length }
    patterns, literal = nodes.partition(&:name_is_regex?)
    @blocks << { 'file' => file, 'digest' => digest(code.body), 'names' => literal.map(&:name),
                 'patterns' => patterns.map { |node| written(node) } }
  end
end

def outline(files, hosts)
  files.each_with_object(Outline.new) { |(file, text), outline| outline.add(file, text) }.to_h(hosts)
rescue StandardError, SystemStackError
  nil
end

Fleetdiff::Lines.serve do |request|
  files = request['files'].map { |file| [file['path'], file['text'].unpack1('m0').force_encoding(Encoding::UTF_8)] }
  load_puppet if request['hosts'] || files.any? { |file, _| !file.end_with?('.erb') }
  next JSON.generate(outline(files, request['hosts'])) if request['hosts']

  JSON.generate(files.map { |file, text| syntax_error(file, text) })
end
