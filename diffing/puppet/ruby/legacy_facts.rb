# frozen_string_literal: true

module Fleetdiff
  # An agent before Puppet 8 also sends each core fact under its old, flat name. `puppet facts show` leaves those out.
  module LegacyFacts
    # The old names, by the structured fact that has the same value.
    SAME = {
      'augeas' => { 'augeasversion' => 'version' },
      'dmi' => {
        'bios_release_date' => 'bios.release_date', 'bios_vendor' => 'bios.vendor', 'bios_version' => 'bios.version',
        'boardassettag' => 'board.asset_tag', 'boardmanufacturer' => 'board.manufacturer',
        'boardproductname' => 'board.product', 'boardserialnumber' => 'board.serial_number',
        'chassisassettag' => 'chassis.asset_tag', 'chassistype' => 'chassis.type', 'manufacturer' => 'manufacturer',
        'productname' => 'product.name', 'serialnumber' => 'product.serial_number', 'uuid' => 'product.uuid'
      },
      'identity' => { 'gid' => 'group', 'id' => 'user' },
      'memory' => {
        'memoryfree' => 'system.available', 'memorysize' => 'system.total',
        'swapfree' => 'swap.available', 'swapsize' => 'swap.total',
        'memoryfree_mb' => 'system.available_bytes', 'memorysize_mb' => 'system.total_bytes',
        'swapfree_mb' => 'swap.available_bytes', 'swapsize_mb' => 'swap.total_bytes'
      },
      'networking' => {
        'domain' => 'domain', 'fqdn' => 'fqdn', 'hostname' => 'hostname', 'ipaddress' => 'ip', 'ipaddress6' => 'ip6',
        'macaddress' => 'mac', 'netmask' => 'netmask', 'netmask6' => 'netmask6', 'network' => 'network',
        'network6' => 'network6', 'scope6' => 'scope6'
      },
      'os' => {
        'architecture' => 'architecture', 'hardwaremodel' => 'hardware', 'osfamily' => 'family',
        'operatingsystem' => 'name', 'operatingsystemrelease' => 'release.full',
        'operatingsystemmajrelease' => 'release.major', 'lsbdistcodename' => 'distro.codename',
        'lsbdistdescription' => 'distro.description', 'lsbdistid' => 'distro.id',
        'lsbrelease' => 'distro.specification',
        'lsbdistrelease' => 'distro.release.full', 'lsbmajdistrelease' => 'distro.release.major',
        'lsbminordistrelease' => 'distro.release.minor', 'selinux' => 'selinux.enabled',
        'selinux_config_mode' => 'selinux.config_mode', 'selinux_config_policy' => 'selinux.config_policy',
        'selinux_current_mode' => 'selinux.current_mode', 'selinux_enforced' => 'selinux.enforced',
        'selinux_policyversion' => 'selinux.policy_version', 'system32' => 'windows.system32'
      },
      'processors' => {
        'processorcount' => 'count', 'hardwareisa' => 'isa', 'physicalprocessorcount' => 'physicalcount'
      },
      'ruby' => { 'rubyplatform' => 'platform', 'rubysitedir' => 'sitedir', 'rubyversion' => 'version' },
      'system_uptime' => {
        'uptime' => 'uptime', 'uptime_days' => 'days', 'uptime_hours' => 'hours', 'uptime_seconds' => 'seconds'
      }
    }.freeze
    SOURCES = SAME.flat_map { |source, names| names.keys.product([source]) }.to_h.freeze
    PER_INTERFACE = SAME['networking'].reject { |name, _| name.match?(/domain|fqdn|hostname/) }.merge('mtu' => 'mtu')
    # The old names that are made for each member of a structured fact.
    FAMILIES = {
      'networking' => /\A(?:interfaces\z|dhcp_servers\z|(?:#{PER_INTERFACE.keys.join('|')})_)/,
      'disks' => /\Ablockdevice/, 'processors' => /\Aprocessor\d+\z/, 'ssh' => /\Assh(?:\w+key\z|fp_)/
    }.freeze

    class << self
      def of(facts)
        legacy = SOURCES.to_h { |name, source| [name, dig(facts[source], SAME[source][name])] }
        legacy.keys.grep(/_mb\z/).each { |name| legacy[name] /= 1_048_576.0 if legacy[name].is_a?(Numeric) }
        [*dig(facts['processors'], 'models')].each_with_index { |model, i| legacy["processor#{i}"] = model }
        legacy.merge(interfaces(facts['networking']), disks(facts['disks']), host_keys(facts['ssh'])).compact
      end

      # Returns the structured fact that an old name comes from, if it is one.
      def source(name)
        SOURCES[name] || FAMILIES.keys.find { |source| FAMILIES[source].match?(name) }
      end

      private

      def dig(fact, path)
        path.split('.').reduce(fact) { |value, key| value[key] if value.is_a?(Hash) }
      end

      def members(fact)
        fact.is_a?(Hash) ? fact.select { |_, member| member.is_a?(Hash) } : {}
      end

      def interfaces(networking)
        all = members(dig(networking, 'interfaces'))
        return {} if all.empty?

        servers = all.transform_values { |interface| interface['dhcp'] }.merge('system' => networking['dhcp']).compact
        legacy = { 'interfaces' => all.keys.map(&:to_s).sort.join(','), 'dhcp_servers' => (servers if servers.any?) }
        all.each { |name, interface| PER_INTERFACE.each { |old, key| legacy["#{old}_#{name}"] = interface[key] } }
        legacy
      end

      def disks(fact)
        members(fact).each_with_object({}) do |(name, disk), legacy|
          legacy['blockdevices'] = fact.keys.join(',')
          legacy["blockdevice_#{name}_model"] = disk['model']
          legacy["blockdevice_#{name}_size"] = disk['size_bytes']
          legacy["blockdevice_#{name}_vendor"] = disk['vendor']
        end
      end

      def host_keys(fact)
        members(fact).each_with_object({}) do |(name, key), legacy|
          legacy["ssh#{name}key"] = key['key']
          prints = key['fingerprints']
          legacy["sshfp_#{name}"] = prints.values_at('sha1', 'sha256').join("\n") if prints.is_a?(Hash)
        end
      end
    end
  end
end
