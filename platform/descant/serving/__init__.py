"""The song service: Ray Serve deployments, the HTTP API and the studio page."""
