from ensemble_lab_app.server.page import serve_page

serve_page()
