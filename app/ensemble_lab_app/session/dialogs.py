"""Track which dialog is open, and render it."""

from markupsafe import Markup

from ensemble_lab_app.assets import render_macro, render_template
from ensemble_lab_app.session.downloads import DownloadManager
from ensemble_lab_app.session.drawing_editor import DrawingEditor
from ensemble_lab_app.session.share import ShareDialog
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.session.upload import TableUpload
from ensemble_lab_app.views.common.view_model import RenderedView


class DialogController:
    """At most one dialog is open: "share", "table", "draw" or "lessons"."""

    def __init__(
        self,
        state: SessionState,
        upload: TableUpload,
        share_dialog: ShareDialog,
        downloads: DownloadManager,
        drawing_editor: DrawingEditor,
    ) -> None:
        self._state = state
        self._upload = upload
        self._share_dialog = share_dialog
        self._downloads = downloads
        self._drawing_editor = drawing_editor
        self.open_name = ""  # empty while no dialog is open

    def switch_to(self, name: str) -> None:
        """Open the named dialog, or none if `name` is empty. An unconfirmed upload is discarded."""
        self._upload.close_dialog()
        self.open_name = name

    def hide(self) -> None:
        """Close the dialog, and keep any upload that is in progress."""
        self.open_name = ""

    def show_upload(self) -> None:
        self.open_name = "table"

    def hide_if_download_failed(self) -> None:
        """Close the dialog after a failed download, because it would cover the error notice."""
        if self._downloads.has_failed:
            self._downloads.has_failed = False
            self.hide()

    def render_dialog(self, rendered_view: RenderedView | None) -> Markup:
        match self.open_name:
            case "share":
                return self._render_share_dialog(rendered_view)
            case "table":
                return self._upload.render_html()
            case "draw":
                has_drawing = bool(self._state.requested_settings.points)
                return render_template(
                    "draw.html", has_drawing=has_drawing, can_copy=self._drawing_editor.can_copy_sample
                )
            case "lessons":
                return render_template("lessons.html", catalog=self._state.catalog)
        return Markup()

    def _render_share_dialog(self, rendered_view: RenderedView | None) -> Markup:
        upload = self._upload.active_file
        name_and_choices = (upload.name, upload.choices) if upload else None
        dialog_html = self._share_dialog.render_html(rendered_view, name_and_choices)
        status_html = render_macro("status", self._downloads.progress, False)
        return dialog_html + status_html
