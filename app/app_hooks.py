from ensemble_lab_app.server.hooks import add_routes, on_server_loaded, process_request

__all__ = ["on_server_loaded", "process_request"]

add_routes()
