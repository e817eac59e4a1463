Puppet::Functions.create_function(:'site::kept') do
  def kept
    @kept ||= File.read("#{closure_scope.environment.module('site').path}/data/kept.txt")
  end
end
