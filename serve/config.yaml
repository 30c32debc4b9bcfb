# For `serve run`, `serve deploy` and the RayService in k8s/. docs/service.md lists the settings, which go under `args`
# or in DESCANT_SERVE_* variables. Each deployment's autoscaling can be overridden under `deployments`.
proxy_location: EveryNode
http_options:
  # k8s/ replaces the text between these quotes, so keep them the file's only ones.
  host: "127.0.0.1"
  port: 8000
applications:
  - name: descant
    route_prefix: /
    import_path: descant.serving.application:build
    args: {}
