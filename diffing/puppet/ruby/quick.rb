# frozen_string_literal: true

module Fleetdiff
  # Spares the worker what a compile never needs.
  module Quick
    # Puppet's own providers take longer to load than the rest of it, and only an agent runs them.
    # A module's provider may build on them, so a type that has one gets them all.
    module Providers
      def loadall(environment)
        return super unless path.start_with?('puppet/provider/') && object.respond_to?(:providify)

        folders = self.class.search_directories(environment).map { |dir| File.join(dir, path) }
        folders.select! { |dir| File.directory?(dir) }
        folders == ["#{PUPPET}/#{path.delete_prefix('puppet/')}"] ? object.providify : super
      end
    end
    Puppet::Util::Autoload.prepend(Providers)

    # Puppet 7 parses a template again for each use.
    module Templates
      PARSED = {}

      def parse_file(file)
        PARSED[file] ||= super
      end
    end
    Puppet::Pops::Parser::EvaluatingParser::EvaluatingEppParser.prepend(Templates)

    # Puppet copies the whole catalog again to drop its virtual resources, though most have none left.
    module Filter
      def filter(catalog)
        catalog.resources.any?(&:virtual?) ? super : catalog
      end
    end
    Puppet::Resource::Catalog::Compiler.prepend(Filter)

    # No gem is installed while the worker runs.
    module Gems
      def gem_directories
        @gem_directories ||= super
      end
    end
    Puppet::Util::Autoload.singleton_class.prepend(Gems)
  end
end
