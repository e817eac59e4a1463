applications: [node_exporter]
