profile::web::pooled: false
