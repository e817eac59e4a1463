# frozen_string_literal: true

module Fleetdiff
  # Has fleetdiff answer what a compile asks of PuppetDB, from the other hosts of the same tree.
  module PuppetDb
    # PuppetDB itself would refuse the query.
    class Refused < Puppet::Error; end

    # A row that lacks fields which only a real PuppetDB knows, such as times. Reading one is no plain miss.
    module Partial
      attr_writer :omitted, :query

      %i[[] fetch dig key? has_key? include?].each do |name|
        define_method(name) do |key, *rest, &block|
          PuppetDb.unanswered(@query, "only PuppetDB knows `#{key}`") if @omitted.include?(key)
          super(key, *rest, &block)
        end
      end
    end

    class << self
      # Returns the rows of a query: PQL, or an array, which may be for one endpoint.
      def rows(query, endpoint = nil)
        reply = reply_to({ 'endpoint' => endpoint, 'query' => query }.compact)
        Fleetdiff.answer['unseen'] ||= reply['unseen'] if reply['unseen']
        Secrets.add(reply['secrets'])
        mark_partial(reply['rows'], reply['omitted'], query) if reply['omitted']
        reply['rows']
      end

      # Stops the compile, as for a query that fleetdiff itself finds that it cannot answer.
      def unanswered(query, why)
        reply_to('query' => query, 'gap' => why)
      end

      private

      def reply_to(question)
        reply = JSON.parse(answer(question), max_nesting: false)
        raise Refused, reply['refused'] if reply['refused']

        reply['gap'] ? stop('unanswered', reply['gap']) : reply
      end

      # Puppet asks for a collector's resources again each time that it has evaluated more code.
      def answer(question)
        Warm.spoiled = true if defined?(Warm) && Memory.may_remember?
        text = JSON.generate(question)
        answers = Fleetdiff.request['answers'] ||= {}
        answers[text] ||= ask(text)
      end

      def ask(question)
        reply = Service.ask('ticket' => Fleetdiff.request['ticket'], 'question' => question)
        reply['error'] ? stop('failure', reply['error']) : reply['answer']
      rescue SystemCallError, IOError, JSON::JSONError => e
        stop('failure', "asking fleetdiff about other hosts: #{e.message}")
      end

      # The compile gives no catalog even if its code swallows the error.
      def stop(field, message)
        Fleetdiff.answer[field] ||= Fleetdiff.text(message)
        raise Puppet::Error, message
      end

      def mark_partial(rows, omitted, query)
        rows.each do |row|
          row.extend(Partial)
          row.omitted = omitted
          row.query = query
        end
      end
    end
  end
end

%w[client collector stored].each { |name| require_relative name }
