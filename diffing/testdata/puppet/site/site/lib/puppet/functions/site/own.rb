Puppet::Functions.create_function(:'site::own') do
  def own(host)
    file = "#{closure_scope.environment.module('site').path}/data/#{host}.txt"
    File.exist?(file) ? File.read(file) : 'none'
  end
end
