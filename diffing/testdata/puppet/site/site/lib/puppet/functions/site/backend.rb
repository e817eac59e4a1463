Puppet::Functions.create_function(:'site::backend') do
  def backend(key, options, context)
    data = context.cached_file_data(options['path']) { |text| YAML.safe_load(text) }
    data.fetch(key) { context.not_found }
  end
end
