"""The session of one client, on any host: it handles actions, submits jobs and sends messages."""

import logging
import uuid
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol

from markupsafe import Markup

from ensemble_lab.datasets.table import Table
from ensemble_lab.exceptions import InputError
from ensemble_lab.parameter_parsing import Notice
from ensemble_lab.utils.setting import MAX_SEED
from ensemble_lab_app.assets import render_macro
from ensemble_lab_app.execution.executor import Executor
from ensemble_lab_app.session import actions
from ensemble_lab_app.session.dialogs import DialogController
from ensemble_lab_app.session.downloads import DownloadManager
from ensemble_lab_app.session.drawing_editor import DrawingEditor
from ensemble_lab_app.session.lesson_controller import LessonController
from ensemble_lab_app.session.loader import ViewLoader
from ensemble_lab_app.session.messages import ClientStateCache, Message
from ensemble_lab_app.session.player import AnimationPlayer
from ensemble_lab_app.session.saved_trees import SavedTrees
from ensemble_lab_app.session.share import ShareDialog
from ensemble_lab_app.session.slots import render_page_slots
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.session.upload import TableUpload
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.view_model import Gesture

_NAVIGATION_KEYS = ("view", "cards", "lesson", "step")  # changing one adds an entry to the browser's history
_REPLY_TIMEOUT_SECONDS = 0.12  # how long the reply to an action may wait for a short job's result
# These actions neither interrupt a playback nor clear the highlighted member.
_NON_INTERRUPTING_ACTIONS = (
    actions.Play,
    actions.Advance,
    actions.Peek,
    actions.Ping,
    actions.Fit,
    actions.Recall,
)


class Transport(Protocol):
    """The host's connection to the client."""

    def send(self, message: Message) -> None: ...

    def schedule_callback(self, callback: Callable[[], None], delay: float = 0) -> None:
        """Run `callback` after `delay` seconds, once `send` may be called.

        Job updates that arrive in the meantime are coalesced into one message.
        """


class Session:
    """Dispatches each action to the object that handles it, and sends the page's changes to the client."""

    def __init__(self, state: SessionState, transport: Transport, executor: Executor) -> None:
        self.state = state
        self._transport = transport
        self._executor = executor
        self._owner = uuid.uuid4().hex  # identifies this session's jobs and memory to the executor
        self._loader = ViewLoader(executor, self._owner, self.schedule_update)
        self._upload = TableUpload(state, executor, self._owner, self._handle_upload_change)
        self._downloads = DownloadManager(state, executor, self._owner, self.schedule_update)
        self._share_dialog = ShareDialog(state, ViewLoader(executor, self._owner, self.schedule_update))
        self._drawing_editor = DrawingEditor(state)
        self._player = AnimationPlayer(state)
        self._saved_trees = SavedTrees(state)
        self._lesson_controller = LessonController(state, self._player, self._downloads)
        self._dialogs = DialogController(
            state, self._upload, self._share_dialog, self._downloads, self._drawing_editor
        )
        self._client_cache: ClientStateCache | None = None  # None while no client is connected
        self._last_action_id = ""
        self._highlighted_member = 0
        self._message_serial = 0
        self._is_update_scheduled = False
        self._page_slots_key: object = None
        self._page_slots: dict[str, Markup] = {}

    def handle_message(self, message: Mapping[str, Any]) -> None:
        """Apply the action in `message`, and reply with the page's changes. An error becomes a notice."""
        self.state.close_withdrawn_tables()
        self._last_action_id = str(message.get("id", ""))
        previous_location = self._get_location()
        try:
            action = actions.parse_action(message)
            if not isinstance(action, _NON_INTERRUPTING_ACTIONS):
                self._highlighted_member = 0
                self._interrupt_playback(action)
            self._dispatch_action(action)
            self._saved_trees.synchronize(restore=not isinstance(action, actions.Reset | actions.UndoReset))
        except InputError as error:
            self.state.show_notice(Notice(str(error)))
        except Exception:
            logging.exception("Failed to handle the action do=%.40r", message.get("do"))
            self.state.show_notice(Notice("That did not work.", "Your settings are unchanged."))

        action_name = message.get("do")
        is_complete = action_name == "hello"
        push_history = action_name in ("set", "turn") and self._get_location() != previous_location
        if self._client_cache:
            self.start_loading()
        if self._loader.is_nearly_done and not (is_complete or push_history):
            # A separate reply would make the browser repaint just before the job's result arrives.
            send_reply = partial(self._send_update_unless_sent, self._message_serial)
            self._transport.schedule_callback(send_reply, _REPLY_TIMEOUT_SECONDS)
        else:
            self._send_update(is_complete, push_history)

    def schedule_update(self) -> None:
        """Schedule a message to the client. A host calls this after it has changed `state` directly."""
        if self._client_cache and not self._is_update_scheduled:
            self._is_update_scheduled = True
            self._transport.schedule_callback(self._send_update)

    def start_loading(self) -> None:
        """Start the jobs for the current settings. A host may call this before the client connects."""
        if not (self._upload.is_restoring or self._lesson_controller.homework.needs_id):
            self._loader.load(self.state.resolved, self._highlighted_member, self._player.final_tree_count)
        self._share_dialog.update_preview(is_open=self._dialogs.open_name == "share")

    def use_table(self, table: Table) -> None:
        """Use a table that the host has read itself. The host may call this from another thread."""
        self._upload.active_file = None
        self._transport.schedule_callback(self._upload.discard_draft)
        self.state.use_table(table)

    def close(self) -> None:
        """Cancel all jobs and release the session's resources. A `Hello` action restarts the session."""
        self._client_cache = None
        self._dialogs.hide()
        self._loader.reset()
        self._share_dialog.update_preview(is_open=False)
        self._upload.discard_draft()
        self._downloads.cancel()
        self._executor.release_owner(self._owner)

    def _get_location(self) -> list[Any]:
        """Return the values of the settings that identify an entry of the browser's history."""
        return [getattr(self.state.requested_settings, key) for key in _NAVIGATION_KEYS]

    def _interrupt_playback(self, action: actions.Action) -> None:
        """Pause for Step, Cancel and a presentation remote's step. Cancel playback for other actions."""
        is_remote_step = False
        if action == actions.Turn(1):
            playback = self._lesson_controller.find_unfinished_playback(self._loader.rendered_view)
            is_remote_step = playback is not None
        if isinstance(action, actions.Step | actions.Stop) or is_remote_step:
            self._player.pause()
        else:
            self._player.cancel()

    def _dispatch_action(self, action: actions.Action) -> None:
        state = self.state
        rendered_view = self._loader.rendered_view
        match action:
            case actions.Hello(address):
                self._client_cache = ClientStateCache()
                self._share_dialog.address = address
                self._lesson_controller.homework.request_recall()
            case actions.Bye():
                self.close()
            case actions.Open():
                self._open_link(action)
            case actions.Set(key, value):
                state.apply_control(key, value)
                if key in ("dataset", "lesson"):
                    self._dialogs.switch_to("")
            case actions.Reseed(key) if key in ("seed", "tree_seed"):
                next_seed = (getattr(state.requested_settings, key) + 1) % (MAX_SEED + 1)
                state.update_settings(**{key: next_seed})
            case actions.Reset():
                state.reset_with_undo()
            case actions.UndoReset():
                state.undo_reset()
            case actions.Dismiss():
                state.dismiss_notices()
            case actions.Dialog(name):
                self._dialogs.switch_to(name)
            case actions.Play(key, reduced_motion) if rendered_view and key in rendered_view.playbacks:
                self._player.toggle(rendered_view.playbacks[key], bool(reduced_motion))
            case actions.Step(key) if rendered_view and key in rendered_view.playbacks:
                self._player.step(rendered_view.playbacks[key])
            case actions.Advance():
                self._player.advance()
            case actions.Peek(member_number):
                self._highlighted_member = member_number
            case actions.Stop() if self._downloads.progress is not None:
                self._downloads.cancel()
            case actions.Stop():
                self._loader.stop()
            case actions.Resume():
                self._loader.reset()
            case Gesture() if rendered_view:
                view = VIEWS[state.settings.view]
                changes = view.handle_gesture(state.settings, rendered_view, action)
                state.update_settings(**changes)
            case actions.Draw():
                self._dialogs.hide()
                self._drawing_editor.handle_action(action)
            case actions.Upload():
                self._upload.receive_file(action, self._last_action_id)
                if self._upload.is_restoring:
                    self._dialogs.hide()
                else:
                    self._dialogs.show_upload()
            case actions.Choose() | actions.Column() | actions.Find():
                self._upload.edit_choices(action)
            case actions.Tick(key, is_included):
                self._share_dialog.set_included(key, bool(is_included))
            case actions.Fit(height):
                self._share_dialog.height = height
            case actions.Download():
                self._downloads.start_download(action)
            case _:
                self._lesson_controller.handle_action(action, rendered_view)

    def _open_link(self, action: actions.Open) -> None:
        """Open the first link of a page, or the one that the browser's Back or Forward button leads to."""
        state = self.state
        previous_points = state.requested_settings.points
        student = state.requested_settings.student
        previous_homework = state.open_homework
        state.open_query(parse_link(action.origin))
        if action.link != action.origin:
            initial_settings = state.initial_settings
            state.open_query(parse_link(action.link))
            state.initial_settings = initial_settings
        if self._client_cache is None:  # the page has just loaded
            self._saved_trees.deserialize(action.trees)
            return
        if previous_homework and state.open_homework != previous_homework:
            student = ""  # leaving a homework signs its student out
        if state.requested_settings.student != student:  # Back must not sign anyone in
            state.apply_query({"student": student})
        # Back keeps the current drawing.
        if previous_points and previous_points != state.requested_settings.points:
            state.update_settings(points=previous_points)

    def _handle_upload_change(self) -> None:
        if self._upload.needs_attention:
            self._dialogs.show_upload()
        self.schedule_update()

    def _send_update_unless_sent(self, serial: int) -> None:
        """Send an update, unless another one has followed the message with the number `serial`."""
        if self._message_serial == serial:
            self._send_update()

    def _send_update(self, is_complete: bool = False, push_history: bool = False) -> None:
        """Send the page's changes to the client, if one is connected.

        `is_complete` marks a message that holds the whole page. `push_history` makes the browser add a
        history entry instead of replacing the current one.
        """
        self._is_update_scheduled = False
        if self._client_cache is None:
            return
        self.state.close_withdrawn_tables()
        self.start_loading()
        current_view = None if self._loader.is_stale else self._loader.rendered_view
        if current_view and self._lesson_controller.skip_empty_slide(current_view):
            self.start_loading()
        self._dialogs.hide_if_download_failed()

        rendered_view = self._loader.rendered_view
        table_file = self._upload.active_file
        answers = self._lesson_controller.homework.create_message(self._loader.final_view)
        history_state = self.state.create_history_state(**self._player.overridden_values)
        history_state["trees"] = self._saved_trees.serialize()
        self._message_serial += 1
        chart_parts = rendered_view.parts if rendered_view else {}
        message = self._client_cache.compute_changes(self._render_slots(), chart_parts)
        message |= {
            "serial": self._message_serial,
            "whole": is_complete,
            "ack": self._last_action_id,
            "classes": self._list_css_classes(),
            "link": self.state.unresolved_link or self.state.format_link(),
            "memo": history_state,
            "push": push_history,
            "table": {"id": table_file.id, "choices": vars(table_file.choices)} if table_file else None,
            "answers": answers,
            "downloads": self._downloads.pop_ready_files(),
            "measure": self._share_dialog.pop_unmeasured_layouts(),
        }
        self._transport.send(message)

    def _render_slots(self) -> dict[str, Markup]:
        """Return the HTML of every slot of the page, by slot name."""
        progress = self._downloads.progress
        if progress is None and self._loader.is_busy:
            progress = self._loader.progress
        notices = [] if self._upload.is_restoring else self.state.notices
        return self._get_page_slots() | {
            "view": self._render_view_slot(),
            "notices": render_macro("notices", notices, self.state.can_undo_reset),
            "status": render_macro("status", progress, self._loader.is_stopped),
            "lesson": self._lesson_controller.render_panel(self._loader.final_view),
            "dialog": self._dialogs.render_dialog(self._loader.rendered_view),
        }

    def _render_view_slot(self) -> Markup:
        if self._upload.is_restoring:
            return render_macro("hint", "Reading your table again…")
        if self._lesson_controller.homework.needs_id:
            return render_macro("hint", "Your own data appears here, once you have given your student ID.")
        return self._loader.render_html(self.state.resolved.dataset.is_drawn)

    def _get_page_slots(self) -> dict[str, Markup]:
        """Return the slots around the view.

        They are cached, because rendering them dominates the cost of a message, and they do not change
        between the partial results of one job.
        """
        rendered_view = self._loader.rendered_view
        playing_key = self._player.playing_key
        card_controls = (rendered_view.controls, rendered_view.playbacks) if rendered_view else None
        cache_key = (self.state.resolved, self.state.initial_settings, playing_key, card_controls)
        if cache_key != self._page_slots_key:
            self._page_slots = render_page_slots(self.state, rendered_view, playing_key)
            self._page_slots_key = cache_key
        return self._page_slots

    def _list_css_classes(self) -> list[str]:
        """Return the classes of the page's root element."""
        loader = self._loader
        step = self.state.step
        conditions = {
            "embed": self.state.settings.embed,
            "present": self.state.settings.present,
            "focused": step is not None and step.controls is not None,
            "busy": loader.is_busy or self._upload.is_reading or self._downloads.progress is not None,
            "stale": loader.is_stale,
            "playing": bool(self._player.playing_key and loader.final_view),
            "veiled": self._lesson_controller.is_prediction_pending,
        }
        return [class_name for class_name, is_active in conditions.items() if is_active]
